//! The items of the `Enqueue` stream.

use tensorpen_proto::{self as pb, item::Kind, open::Mode, run::Operation};

use crate::raw::*;

#[tokio::test]
async fn dependent_calls_go_in_one_batch_and_a_drop_waits_for_its_use() {
    let worker = worker(&[]);
    let mut raw = Raw::with_module(&worker).await;
    let drop = |op_id| Kind::Drop(handle(op_id).unwrap());
    let items = vec![
        instantiate(1, "double"),
        store(2, &[1.0, 2.5]),
        run(3, 1, &[2]),
        drop(2),
        run(4, 1, &[3]),
        drop(3),
        drop(3),
        drop(99),
        Kind::Release(1),
    ];
    let mut queue = raw.enqueue(items).await;
    assert_eq!(queue.result(3).await, [4.0, 10.0]);
    assert_eq!(raw.download(4).await.unwrap(), bytemuck::cast_slice::<f32, u8>(&[4.0, 10.0]));
    assert_refused(raw.download(3).await, NOT_FOUND, "3:0");
    queue.send(vec![run(5, 1, &[4])]);
    assert_eq!(kind(&queue.replies(1).await.unwrap()[0]), "NotFound");
}

#[tokio::test]
async fn a_failed_item_poisons_its_uses_and_the_stream_goes_on() {
    let worker = worker(&[]);
    let mut raw = Raw::with_module(&worker).await;
    let short = pb::Tensor { r#type: vector_type(3), data: Some(vec![0; 4].into()) };
    let new_variable =
        |op_id, value| pb::NewVariable { op_id, value: handle(value), keeps_writes: false };
    let holder = Some(pb::Holder { task: "/job:worker/replica:0/task:9".into(), incarnation: 1 });
    let cases = [
        (instantiate(10, "double"), ""),
        (instantiate(11, "absent"), "NotFound"),
        (run(12, 11, &[1]), "NotFound"),
        (run(13, 7, &[1]), "NotFound"),
        (run(14, 10, &[55]), "NotFound"),
        (run(15, 10, &[2]), "InvalidArgument"),
        (run(16, 10, &[1, 1]), "InvalidArgument"),
        (run(17, 10, &[16]), "InvalidArgument"),
        (Kind::Run(pb::Run { device: "CPU:7".into(), ..call(18, 10, &[1]) }), "InvalidArgument"),
        (operate(19, Operation::Read, &[1]), "InvalidArgument"),
        (operate(20, Operation::Add, &[]), "InvalidArgument"),
        (Kind::NewVariable(new_variable(21, 55)), "NotFound"),
        (
            Kind::Pull(pb::Pull { op_id: 22, holder, handle: handle(1), after_items: 0 }),
            "InvalidArgument",
        ),
        (run(23, 10, &[1]), ""),
    ];
    let (items, kinds): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let stores =
        vec![store(1, &[1.0]), Kind::Store(pb::Store { handle: handle(2), tensor: Some(short) })];
    let replies = raw.enqueue([stores, items].concat()).await.replies(kinds.len()).await.unwrap();
    assert_eq!(replies.iter().map(kind).collect::<Vec<_>>(), kinds);
    let message = |index: usize| &replies[index].error.as_ref().unwrap().message;
    assert!(message(1).contains("double"), "it lists the functions");
    assert_eq!(message(7), message(6));
    assert_eq!(values(&replies[13].results[0]), [2.0]);
}

#[tokio::test]
async fn a_function_says_what_it_lacks_and_must_have_its_hash() {
    let worker = worker(&[]);
    let mut raw = Raw::open(&worker, 1, 0).await;
    let mut queue = raw.enqueue(vec![instantiate(1, "double")]).await;
    let reply = queue.replies(1).await.unwrap().remove(0);
    assert_eq!((kind(&reply), &reply.missing[..]), ("NotFound", &[module().0][..]));

    put(&mut raw.client, module_part()).await.unwrap();
    let (manifest, function_hash) = (Some(manifest("double")), vec![7; 32].into());
    queue.send(vec![Kind::Instantiate(pb::Instantiate { op_id: 2, manifest, function_hash })]);
    assert_eq!(kind(&queue.replies(1).await.unwrap()[0]), "InvalidArgument");
    queue.send(vec![instantiate(3, "double"), store(4, &[1.0]), run(5, 3, &[4])]);
    assert_eq!(queue.result(2).await, [2.0]);
}

#[tokio::test]
async fn a_malformed_item_ends_its_stream_and_leaves_the_context() {
    let worker = worker(&[]);
    let mut raw = Raw::with_module(&worker).await;
    let first = vec![instantiate(1, "double"), store(2, &[1.0]), run(3, 1, &[2])];
    raw.enqueue(first).await.replies(2).await.unwrap();
    let nameless = Kind::Store(pb::Store { handle: None, tensor: vector(&[1.0]) });
    for (item, cause) in [
        (store(2, &[9.0]), "in use"),
        (store(3, &[9.0]), "in use"),
        (run(2, 1, &[3]), "in use"),
        (instantiate(1, "add"), "in use"),
        (nameless, "handle"),
    ] {
        assert_refused(raw.refusal(raw.opening(Mode::Plain, vec![item])).await, INVALID, cause);
    }
    let novel = vec![pb::Item { kind: None }];
    let novel = pb::EnqueueRequest { items: novel, ..raw.opening(Mode::Plain, vec![]) };
    assert_refused(raw.refusal(novel).await, UNSUPPORTED, "upgrade");
    assert_refused(raw.refusal(Default::default()).await, INVALID, "open");
    assert_eq!(raw.enqueue(vec![run(4, 1, &[2]), run(5, 1, &[3])]).await.result(2).await, [4.0]);
}

#[tokio::test]
async fn a_plain_stream_that_breaks_cancels_its_calls() {
    let worker = worker(&["--limit", "concurrent_calls=1"]);
    let mut raw = Raw::with_module(&worker).await;
    let items =
        vec![instantiate(1, "double"), instantiate(2, "total"), store(3, &[1.0]), run(4, 1, &[3])];
    let mut queue = raw.enqueue(items).await;
    queue.replies(3).await.unwrap();
    queue.send(vec![long_run(5, 2, 3), run(6, 99, &[3])]);
    queue.replies(1).await.unwrap();
    drop(queue);
    // The only sandbox would otherwise stay taken.
    assert_eq!(raw.enqueue(vec![run(7, 1, &[3])]).await.result(1).await, [2.0]);
}

#[tokio::test]
async fn seeded_damage_to_requests_leaves_the_worker_and_the_context_whole() {
    use prost::Message;

    let worker = worker(&["--limit", "timeout=2s"]);
    let (mut raw, mut rng) = (Raw::with_module(&worker).await, fastrand::Rng::with_seed(1));
    raw.upload(1, 1, &[1, 2, 3, 4]).await.unwrap();
    let mut tried = 0;
    for id in 2..400 {
        let mut other = Raw { client: raw.client.clone(), ..Raw::open(&worker, id, 0).await };
        let variable = pb::NewVariable { op_id: 4, value: handle(2), keeps_writes: true };
        let items = vec![
            instantiate(1, "double"),
            store(2, &[1.0, 2.0]),
            run(3, 1, &[2]),
            Kind::NewVariable(variable),
            operate(5, Operation::Add, &[4, 3]),
            operate(6, Operation::TakeWrites, &[4]),
        ];
        let pb::EnqueueRequest { open, items, .. } = other.opening(Mode::Plain, items);
        let mut bytes = pb::EnqueueRequest { items, ..Default::default() }.encode_to_vec();
        for _ in 0..rng.usize(1..3) {
            let at = rng.usize(..bytes.len());
            bytes[at] = if rng.bool() { rng.u8(..8) } else { rng.u8(..) };
        }
        if let Ok(damaged) = pb::EnqueueRequest::decode(&bytes[..]) {
            tried += 1;
            // A stream that the client has ended is answered in full, and then ends too.
            let request = tokio_stream::once(pb::EnqueueRequest { open, ..damaged });
            let drained = async {
                let mut responses = other.client.enqueue(request).await?.into_inner();
                while responses.message().await?.is_some() {}
                Ok::<_, tonic::Status>(())
            };
            if let Err(status) = tokio::time::timeout(PATIENCE, drained).await.unwrap() {
                let kind = status.metadata().get(pb::KIND_METADATA);
                assert!(kind.is_some_and(|kind| kind != "Internal"), "{id}: {status}");
            }
        }
        other.client.close_context(other.context).await.unwrap();
    }
    assert!(tried > 100);
    assert_eq!(raw.download(1).await.unwrap(), [1, 2, 3, 4]);
}

#[tokio::test]
async fn a_message_of_countless_empty_parts_is_refused_before_it_is_decoded() {
    let worker = worker(&[]);
    let mut raw = Raw::open(&worker, 1, 0).await;
    let arguments = vec![pb::run::Argument::default(); pb::MAX_PARTS];
    let mut queue = raw.enqueue(vec![store(1, &[1.0])]).await;
    queue.send(vec![Kind::Run(pb::Run { op_id: 2, arguments, ..Default::default() })]);
    assert_refused(queue.replies(1).await, INVALID, "262144 parts");
    raw.download(1).await.unwrap();
}

#[tokio::test]
async fn an_upload_that_comes_after_it_was_abandoned_is_not_kept() {
    let worker = worker(&[]);
    let mut raw = Raw::open(&worker, 1, 0).await;
    raw.enqueue(vec![Kind::Abandon(1), run(2, 9, &[])]).await.replies(1).await.unwrap();
    assert_refused(raw.upload(1, 1, &[0; 4]).await, (tonic::Code::Cancelled, "Cancelled"), "");
    assert_refused(raw.download(1).await, NOT_FOUND, "1:0");
}

#[tokio::test]
async fn labels_variables_and_clusters_are_paid_for_or_bounded() {
    let worker = worker(&["--limit", "memory_budget=32MiB"]);
    let mut raw = Raw::with_module(&worker).await;
    let labels = vec![pb::options::Label { key: "k".into(), value: "v".repeat(3 * MIB) }];
    let options = Some(pb::Options { labels, ..Default::default() });
    let task = |index| pb::cluster::Task {
        name: format!("/job:w/task:{index}"),
        address: "127.0.0.1:1".into(),
        cpu_devices: 1,
        context_id: 1,
    };
    let cluster = Some(pb::Cluster { view: 9, tasks: (0..1025).map(task).collect() });
    let items = vec![
        store(1, &[1.0]),
        instantiate(2, "double"),
        Kind::NewVariable(pb::NewVariable { op_id: 3, value: handle(1), keeps_writes: false }),
        Kind::Run(pb::Run { options, ..call(4, 2, &[1]) }),
        run(5, 2, &[3; 1025]),
        Kind::Update(pb::Update { op_id: 6, cluster }),
        run(7, 2, &[1]),
    ];
    let replies = raw.enqueue(items).await.replies(6).await.unwrap();
    for (reply, cause) in replies[2..].iter().zip(["request", "1024 variables", "1025 workers"]) {
        assert_eq!(kind(reply), "LimitExceeded");
        assert!(reply.error.as_ref().unwrap().message.contains(cause), "{reply:?}");
    }
    assert_eq!(values(&replies[5].results[0]), [2.0]);
}
