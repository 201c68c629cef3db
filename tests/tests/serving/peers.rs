//! Workers that call each other for a tenant.

use tensorpen::{Context, ErrorKind, Tensor, Tls};

use crate::{
    expect::{Fails, Yields, eventually, int, strings},
    support::*,
    tls::certified,
};

const SECOND: &str = "/job:worker/task:1";

fn relay(context: &Context) -> tensorpen::Call {
    probe(context, "relay").call().device(FIRST).arg(int(3)).attr("device", SECOND)
}

/// A tensor too large to travel with a reply goes from the second worker to the first.
fn pull(context: &Context) -> tensorpen::Result<Tensor> {
    let there = context.tensor_on(Tensor::from_slice(&[1 << 17], &vec![2i64; 1 << 17])?, SECOND)?;
    let made = probe(context, "step").call().device(SECOND).arg(there).attr("plus", 1).handle()?;
    probe(context, "step").call().device(FIRST).arg(made).outcome()
}

#[test]
fn nested_calls_and_pulls_act_as_the_tenant_over_mutual_tls() {
    let folder = certified();
    let tls = "[tls]\ncert = 'worker.pem'\nkey = 'worker.key'\nca = 'ca.pem'\nclient_ca = 'ca.pem'";
    let workers = [(); 2].map(|()| folder.worker(&format!("{tls}\n{TENANTS}")));
    let tls = Tls::new().ca(folder.path("ca.pem"));
    let tls = tls.identity(folder.path("client.pem"), folder.path("client.key"));
    for token in [ANN, BOB] {
        let addresses = workers.iter().map(|worker| &worker.address);
        let context = client(token).tls(&tls).unwrap().workers(addresses).build().unwrap();
        assert_eq!(relay(&context).int(), 3);
        assert_eq!(pull(&context).unwrap().as_slice::<i64>().unwrap(), vec![3; 1 << 17]);
    }
    let [first, second] = workers.map(|mut worker| {
        worker.stop();
        let text = |field: &serde_json::Value| field.as_str().unwrap().to_owned();
        let calls = worker.logged("call").into_iter();
        calls.map(|call| text(&call["tenant"]) + " " + &text(&call["function"])).collect::<Vec<_>>()
    });
    assert_eq!(first, ["ann relay", "ann step", "bob relay", "bob step"]);
    assert_eq!(second, ["ann step", "ann step", "bob step", "bob step"]);
}

#[test]
fn a_caller_that_fills_the_quota_does_not_keep_out_its_own_callees() {
    let folder = Folder::new();
    let workers = [(); 2].map(|()| folder.worker(&format!("{TENANTS}quotas.calls = 1")));
    let context =
        client(ANN).workers(workers.iter().map(|worker| &worker.address)).build().unwrap();
    // The call goes from the first worker to the second and back.
    let tree = probe(&context, "tree").call().device(FIRST).attr("depth", 2).attr("width", 1);
    assert_eq!(tree.attr("devices", strings([SECOND, FIRST])).int(), 3);
}

/// The worker under test wants a token, and all that it is asked to dial is another of this test's.
#[test]
fn a_worker_dials_only_what_its_operator_lists() {
    let folder = Folder::new();
    let peer = folder.worker(TENANTS);
    folder.write("cluster.toml", "[cluster]\nworker = ['127.0.0.1:0']");
    folder.write("open.toml", format!("insecure = true\n{TENANTS}"));
    let flags =
        WORKER.replace("127.0.0.1", "0.0.0.0") + " --config open.toml --cluster cluster.toml";
    let worker = Running::start(&mut folder.command(&flags));
    let own = worker.address.replace("0.0.0.0", "127.0.0.1");
    let connect = || client(ANN).workers([&own, &peer.address]).build().unwrap();
    let connections = || peer.metric("held{tenant=\"ann\",quota=\"connections\"}");
    let refuses = || {
        eventually("earlier ones have left", || connections() == 0.0);
        let (context, facts) = (connect(), ["may not dial", &peer.address, "--peer"]);
        let clients_own = connections();
        relay(&context).fails(ErrorKind::PermissionDenied, &facts);
        assert_eq!(connections() + peer.metric("unauthenticated_connections"), clients_own);
        pull(&context).fails(ErrorKind::PermissionDenied, &facts);
    };
    refuses();
    for (file, listing) in [
        ("open.toml", format!("insecure = true\npeers = ['{}']\n{TENANTS}", peer.address)),
        ("cluster.toml", format!("[cluster]\nworker = ['{}']", peer.address)),
    ] {
        let before = std::fs::read(folder.path(file)).unwrap();
        folder.write(file, listing);
        worker.hang_up("reloaded");
        assert_eq!(relay(&connect()).int(), 3);
        pull(&connect()).unwrap();
        folder.write(file, before);
        worker.hang_up("reloaded");
        refuses();
    }
}
