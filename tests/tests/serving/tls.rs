use std::fs;

use tensorpen::{ErrorKind, Tensor, Tls};
use tensorpen_tests::{Run, reference};

use crate::{expect::Fails, support::*};

const SERVING: &str = "--tls-cert worker.pem --tls-key worker.key";

/// The authority `ca` has signed `worker` and `client`, and `other` has signed `stranger`.
pub fn certified() -> Folder {
    let folder = Folder::new();
    for (ca, names) in [("ca", &["worker", "client"][..]), ("other", &["stranger"])] {
        folder.certify(ca, "");
        names.iter().for_each(|name| folder.issue(name, ca));
    }
    folder
}

#[test]
fn calls_and_large_tensors_travel_over_tls() {
    let folder = certified();
    let worker = folder.worker_with(&format!("{SERVING} --token-file ann.token"));
    let builder = client(ANN).tls(&Tls::new().ca(folder.path("ca.pem"))).unwrap();
    let context = builder.workers([&worker.address]).build().unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    let values: Vec<i64> = (0..3 << 20).map(|_| random.i64(..)).collect();
    let tensor = Tensor::from_slice(&[values.len()], &values).unwrap();
    let outputs = probe(&context, "same").call().device(FIRST).arg(tensor.clone()).run().unwrap();
    assert!(outputs.into_one().unwrap().fetch().unwrap() == tensor);
    assert!(is_healthy(&worker.address));
}

#[test]
fn each_mismatch_names_the_setting_to_change() {
    let folder = certified();
    folder.certify("named", &format!("-CA ca.pem -CAkey ca.key {LEAF}=DNS:worker.test"));
    let plain = folder.worker_with("");
    let secure = folder.worker_with(SERVING);
    let mutual = folder.worker_with(&format!("{SERVING} --tls-client-ca ca.pem"));
    let named = folder.worker_with("--tls-cert named.pem --tls-key named.key");
    let authority = folder.worker_with("--tls-cert ca.pem --tls-key ca.key");
    let as_stranger = "--tls-ca ca.pem --tls-cert stranger.pem --tls-key stranger.key";
    for (worker, flags, facts) in [
        (&plain, "--tls-ca ca.pem", ["does not speak TLS", "`cert`"]),
        (&secure, "", ["speaks TLS", "--tls-ca"]),
        (&secure, "--tls-ca other.pem", ["UnknownIssuer", "--tls-ca"]),
        (&named, "--tls-ca ca.pem", ["worker.test", "--tls-server-name"]),
        (&authority, "--tls-ca ca.pem", ["is refused", "no authority's"]),
        (&mutual, "", ["speaks TLS", "--tls-ca"]),
        (&mutual, "--tls-ca ca.pem", ["wants a client certificate", "--tls-cert"]),
        (&mutual, as_stranger, ["refuses this client's certificate", "`client_ca`"]),
    ] {
        let run = format!("run ops:Neg 1 --connect {} {flags}", worker.address);
        assert!(folder.fails(&run, &facts).starts_with("error: Unauthenticated"));
    }
    for (worker, flags) in [
        (&secure, ""),
        (&named, "--tls-server-name worker.test"),
        (&mutual, "--tls-cert client.pem --tls-key client.key"),
    ] {
        folder.command(&format!("status {} --tls-ca ca.pem {flags}", worker.address)).succeeds();
    }
}

#[test]
fn a_stock_client_speaks_mutual_tls_and_shows_a_token() {
    let folder = certified();
    let worker =
        folder.worker_with(&format!("{SERVING} --tls-client-ca ca.pem --token-file ann.token"));
    let mut stock = reference("secure_client.py");
    let printed = stock.arg(&worker.address).current_dir(folder.path("")).succeeds().stdout;
    assert_eq!(printed, "ann.token OK\nbob.token UNAUTHENTICATED\n");
}

#[test]
fn a_bad_file_stops_the_worker_from_starting() {
    let folder = certified();
    let key = fs::read_to_string(folder.path("worker.key")).unwrap();
    folder.write("cut.key", &key[..key.len() / 2]);
    for (flags, fact) in [
        ("--tls-cert worker.pem --tls-key client.key", "not the key of the certificate in worker"),
        ("--tls-cert worker.key --tls-key worker.key", "worker.key: it must hold whole PEM cert"),
        ("--tls-cert worker.pem --tls-key worker.pem", "must hold a PEM private key"),
        ("--tls-cert worker.pem --tls-key cut.key", "cut.key: it must hold a PEM private key"),
        ("--tls-cert missing --tls-key worker.key", "cannot read missing"),
        ("--tls-client-ca ca.pem", "needs `cert` and `key`"),
        (&format!("{SERVING} --dir ."), "guests could read"),
    ] {
        let shown = folder.fails(&format!("worker --listen 127.0.0.1:0 {flags}"), &[fact]);
        assert!(!shown.contains(&key.lines().nth(1).unwrap()[..20]), "{shown}");
    }
}

#[test]
fn one_file_from_windows_may_hold_the_certificate_and_the_key() {
    let folder = certified();
    let both = ["worker.key", "worker.pem"].map(|name| fs::read_to_string(folder.path(name)));
    let both = both.map(Result::unwrap).concat();
    folder.write("both", format!("\u{feff}{}", both.replace('\n', "\r\n")));
    let worker = folder.worker_with("--tls-cert both --tls-key both");
    folder.command(&format!("status {} --tls-ca ca.pem", worker.address)).succeeds();
}

#[test]
fn a_new_certificate_takes_over_at_sighup_and_a_bad_one_does_not() {
    let folder = certified();
    let worker = folder.worker("[tls]\ncert = 'worker.pem'\nkey = 'worker.key'");
    let connect = |ca: &str| {
        let builder = client(ANN).tls(&Tls::new().ca(folder.path(ca))).unwrap();
        builder.workers([&worker.address]).build()
    };
    let earlier = connect("ca.pem").unwrap();
    works(&earlier);
    fs::copy(folder.path("stranger.pem"), folder.path("worker.pem")).unwrap();
    worker.hang_up("cannot reload");
    connect("ca.pem").unwrap();
    fs::copy(folder.path("stranger.key"), folder.path("worker.key")).unwrap();
    worker.hang_up("reloaded");
    connect("ca.pem").map(drop).fails(ErrorKind::Unauthenticated, &["UnknownIssuer"]);
    connect("other.pem").unwrap();
    works(&earlier);
}

/// The refused workers bind the address but never listen on it, and the others want a token.
#[test]
fn beyond_loopback_a_worker_needs_tls_and_a_way_to_know_its_clients() {
    let folder = certified();
    let open = |flags: &str| format!("worker --listen 0.0.0.0:0 {flags}");
    folder.fails(&open(""), &["refusing to listen", "--tls-cert", "--token-file", "--insecure"]);
    folder.fails(&open(SERVING), &["can run functions", "--token-file"]);
    folder.fails(&open("--token-file ann.token"), &["not encrypted", "--tls-cert"]);
    for (flags, warnings) in [
        (&*format!("{SERVING} --token-file ann.token"), 0),
        (&format!("{SERVING} --tls-client-ca ca.pem"), 0),
        ("--token-file ann.token --insecure", 1),
    ] {
        let flags = format!("{flags} --metrics 0 --log-format json");
        let mut worker = Running::start(&mut folder.command(&open(&flags)));
        assert!(worker.address.starts_with("0.0.0.0:") && worker.metrics.starts_with("127.0.0.1:"));
        worker.stop();
        assert_eq!(worker.logged("0.0.0.0:").len(), warnings);
    }
}
