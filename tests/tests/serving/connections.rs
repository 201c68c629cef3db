use std::{
    fs,
    io::{ErrorKind::WouldBlock, Read, Write},
    net::TcpStream,
};

use tensorpen::{ErrorKind, Tensor};
use tensorpen_proto::{GetStatusRequest, admin_client::AdminClient};
use tensorpen_tests::grpc;

use crate::{
    expect::{Fails, eventually},
    support::*,
    tls::certified,
};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

/// A connection that sends these bytes and then nothing.
fn stall(address: &str, bytes: &[u8]) -> TcpStream {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all(bytes).unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

fn is_open(mut socket: &TcpStream) -> bool {
    socket.read_to_end(&mut Vec::new()).is_err_and(|error| error.kind() == WouldBlock)
}

#[test]
fn a_connection_that_does_not_authenticate_in_time_is_closed() {
    let folder = certified();
    let tls = "tls = { cert = 'worker.pem', key = 'worker.key' }";
    for tls in ["", tls] {
        let worker = folder.worker(&format!("auth_timeout = '300ms'\n{tls}\n{TENANTS}"));
        let openings = [b"", &PREFACE[..5], PREFACE, b"\x16\x03\x01", b"GET / HTTP/1.1\r\n\r\n"];
        let stalled = openings.map(|bytes| stall(&worker.address, bytes));
        eventually("all are closed", || !stalled.iter().any(is_open));
        eventually("all are forgotten", || worker.metric("unauthenticated_connections") == 0.0);
    }
}

#[test]
fn a_connection_that_has_authenticated_stays() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("auth_timeout = '1s'\n{TENANTS}"));
    let _context = worker.connect(ANN).unwrap();
    let connections = || worker.metric("held{tenant=\"ann\",quota=\"connections\"}");
    let before = connections();
    let later = stall(&worker.address, PREFACE);
    eventually("the later one is closed", || !is_open(&later));
    assert!(before >= 1.0 && connections() == before);
}

#[test]
fn stalled_connections_are_bounded_in_number_and_keep_nobody_out() {
    let folder = Folder::new();
    let worker =
        folder.worker(&format!("auth_timeout = '1h'\nunauthenticated_connections = 8\n{TENANTS}"));
    let earlier = worker.connect(BOB).unwrap();
    let stalled: Vec<_> = (0..100)
        .map(|index| stall(&worker.address, &PREFACE[..index % 2 * PREFACE.len()]))
        .collect();
    eventually("the oldest are closed", || !stalled[..92].iter().any(is_open));
    assert!(stalled[92..].iter().all(is_open));
    assert_eq!(worker.metric("unauthenticated_connections"), 8.0);
    works(&worker.connect(ANN).unwrap());
    works(&earlier);

    let scrapers: Vec<_> = (0..40).map(|_| stall(&worker.metrics, b"GET /met")).collect();
    assert!(worker.metric("uptime_seconds") > 0.0);
    eventually("most are closed", || scrapers.iter().filter(|one| is_open(one)).count() <= 16);
}

#[test]
fn a_stranger_gets_only_so_many_requests_on_one_connection() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("auth_timeout = '1h'\n{TENANTS}"));
    block_on(async {
        let (channel, mut watches) = (channel(&worker.address).await, Vec::new());
        loop {
            let ask = tonic::Request::new(tokio_stream::once(Default::default()));
            match grpc::call(channel.clone(), "/grpc.health.v1.Health/Watch", ask).await {
                Ok(watch) => watches.push(watch),
                Err(_) => break assert_eq!(watches.len(), 100),
            }
            assert!(watches.len() <= 100);
        }
    });
}

#[test]
fn a_tenants_connections_are_bounded() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.connections = 2"));
    block_on(async {
        let mut kept = Vec::new();
        for _ in 0..2 {
            let mut admin = AdminClient::new(channel(&worker.address).await);
            admin.get_status(signed(ANN, GetStatusRequest {})).await.unwrap();
            kept.push(admin);
        }
        let third = client(ANN).worker_status(&worker.address);
        third.fails(ErrorKind::Busy, &["`ann`", "`connections` = 2"]);
        worker.connect(BOB).unwrap();
    });
    eventually("they are given back", || client(ANN).worker_status(&worker.address).is_ok());
}

#[test]
fn transfers_are_served_on_a_thread_of_their_own() {
    let folder = Folder::new();
    let worker = folder.worker_with("");
    // The bytes that a thread has written, which the kernel counts for vectored writes.
    let written_by = |name: &str| {
        let threads = fs::read_dir(format!("/proc/{}/task", worker.child.id())).unwrap().flatten();
        let read = |thread: &fs::DirEntry, file| fs::read_to_string(thread.path().join(file));
        let mut named = threads.filter(|one| read(one, "comm").is_ok_and(|is| is.trim() == name));
        let counts = read(&named.next().unwrap(), "io").unwrap();
        counts.lines().find_map(|line| line.strip_prefix("wchar: ")?.parse::<u64>().ok()).unwrap()
    };
    let context = worker.connect(ANN).unwrap();
    let tensor = Tensor::from_slice(&[1 << 20], &vec![3i64; 1 << 20]).unwrap();
    let result = probe(&context, "step").call().device(FIRST).arg(tensor.clone()).run().unwrap();
    assert!(result.into_one().unwrap().fetch().unwrap() == tensor);
    eventually("the bulk thread has sent it", || written_by("tensorpen-bulk") >= 8 << 20);
    assert!(written_by("tensorpen-io") < 1 << 20);
}
