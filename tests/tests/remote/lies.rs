//! The client against a worker whose replies are changed on their way.

use std::{
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use bytes::Bytes;
use prost::Message;
use tensorpen::{Context, ContextBuilder, ErrorKind, Function, Limits, Result, Tensor};
use tensorpen_proto as pb;
use tensorpen_tests::{WorkerProcess, cache_dir, grpc, guest};
use tokio::sync::oneshot;
use tokio_stream::StreamExt;
use tonic::{Request, codegen::BoxStream, transport::Endpoint};

use crate::{
    MIB, ramp,
    support::{Fails, Yields, ints},
};

/// Given a method's name and one of its messages, and whether that is a request.
type Lie = Box<dyn FnMut(&str, bool, Bytes) -> Bytes + Send>;

/// A real worker behind a relay that may change each message.
struct Liar {
    address: String,
    lie: Arc<Mutex<Lie>>,
    _stop: oneshot::Sender<()>,
    _worker: WorkerProcess,
}

impl Liar {
    fn start() -> Self {
        let (worker, listener) =
            (WorkerProcess::start(&[]), TcpListener::bind("127.0.0.1:0").unwrap());
        let endpoint = Endpoint::from_shared(format!("http://{}", worker.address)).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let lie = Arc::new(Mutex::new(Box::new(|_: &str, _, message| message) as Lie));
        let ((stop, stopped), told) = (oneshot::channel(), lie.clone());
        let relay = async move {
            let channel = endpoint.connect_lazy();
            let serving = grpc::serve(listener, move |path, request| {
                let (channel, path) = (channel.clone(), path.to_owned());
                let changing = |is_request| {
                    let (lie, method) = (told.clone(), path.rsplit('/').next().unwrap().to_owned());
                    move |message| lie.lock().unwrap()(&method, is_request, message)
                };
                let (up, down) = (changing(true), changing(false));
                let (metadata, extensions, messages) = request.into_parts();
                let messages = messages.map_while(move |message| message.ok().map(&up));
                let request = Request::from_parts(metadata, extensions, messages);
                Box::pin(async move {
                    let response = grpc::call(channel, &path, request).await?;
                    Ok(response.map(|replies| {
                        Box::pin(replies.map(move |reply| reply.map(&down))) as BoxStream<_>
                    }))
                })
            });
            tokio::select! { () = serving => {}, _ = stopped => {} }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        thread::spawn(move || runtime.block_on(relay));
        Self { address, lie, _stop: stop, _worker: worker }
    }

    fn tell(&self, lie: impl FnMut(&str, bool, Bytes) -> Bytes + Send + 'static) {
        *self.lie.lock().unwrap() = Box::new(lie);
    }

    fn be_honest(&self) {
        self.tell(|_, _, message| message);
    }

    /// Changes the requests of a method, or its replies.
    fn change<M: Message + Default>(
        &self,
        (method, of_requests): (&'static str, bool),
        mut change: impl FnMut(&mut M) + Send + 'static,
    ) {
        self.tell(move |name, is_request, bytes| {
            if (name, is_request) != (method, of_requests) {
                return bytes;
            }
            let mut message = M::decode(bytes).unwrap();
            change(&mut message);
            message.encode_to_vec().into()
        });
    }

    /// Changes each reply that has results.
    fn change_results(&self, change: impl Fn(&mut pb::Reply) + Send + 'static) {
        self.change(("Enqueue", false), move |response: &mut pb::EnqueueResponse| {
            response.replies.iter_mut().filter(|reply| !reply.results.is_empty()).for_each(&change);
        });
    }

    fn builder(&self) -> ContextBuilder {
        let mut limits = Limits::default();
        for (name, value) in [("timeout", "60s"), ("reconnect", "300ms"), ("tensor_size", "1GiB")] {
            limits.set(name, value).unwrap();
        }
        Context::builder().cache_dir(cache_dir()).limits(limits).workers([&self.address])
    }

    /// A context in which `step` has run once, with no lie told.
    fn client(&self) -> (Context, Function) {
        self.be_honest();
        let context = self.builder().build().unwrap();
        let step = context.register_file(guest("guest-probe")).unwrap().function("step").unwrap();
        assert_eq!(run(&step, ints(&[1, 2])).unwrap(), ints(&[1, 2]));
        (context, step)
    }
}

fn run(step: &Function, x: Tensor) -> Result<Tensor> {
    step.call().device("/job:worker").arg(x).outcome()
}

fn result_type(reply: &mut pb::Reply) -> &mut pb::TensorType {
    reply.results[0].r#type.as_mut().unwrap()
}

/// What is wrong, and the change to a true message that makes it so.
type NamedLie<M> = (&'static str, fn(&mut M));

#[test]
fn results_that_break_the_protocol_or_the_signature_are_refused() {
    let liar = Liar::start();
    let lies: [NamedLie<pb::Reply>; 10] = [
        ("no result", |reply| reply.results.clear()),
        ("two results", |reply| reply.results.push(reply.results[0].clone())),
        ("no type", |reply| reply.results[0].r#type = None),
        ("an unknown dtype", |reply| result_type(reply).dtype = 99),
        ("another dtype of that size", |reply| result_type(reply).dtype = 11),
        ("another shape of that size", |reply| result_type(reply).shape = vec![2, 1]),
        ("a size that overflows", |reply| result_type(reply).shape = vec![1 << 40, 1 << 40]),
        ("too many dimensions", |reply| result_type(reply).shape = vec![1; 1000]),
        ("too little data", |reply| reply.results[0].data = Some(vec![0; 15].into())),
        ("too much data", |reply| reply.results[0].data = Some(vec![0; 17].into())),
    ];
    for (name, lie) in lies {
        let (_context, step) = liar.client();
        liar.change_results(lie);
        let error = run(&step, ints(&[1, 2])).expect_err(name);
        let kinds = [ErrorKind::Internal, ErrorKind::Misuse, ErrorKind::LimitExceeded];
        assert!(kinds.contains(&error.kind()), "{name}: {error}");
        liar.be_honest();
        assert_eq!(run(&step, ints(&[3])).expect(name), ints(&[3]));
    }
}

#[test]
fn a_download_must_be_what_the_reply_announced() {
    let liar = Liar::start();
    let lies: [NamedLie<pb::DownloadResponse>; 6] = [
        ("no type", |part| part.r#type = None),
        ("another dtype", |part| part.r#type.iter_mut().for_each(|ty| ty.dtype = 11)),
        ("another shape", |part| part.r#type.iter_mut().for_each(|ty| ty.shape.push(1))),
        ("a huge shape", |part| part.r#type.iter_mut().for_each(|ty| ty.shape = vec![1 << 50])),
        ("no data", |part| part.chunk.clear()),
        ("too much data", |part| part.chunk = [&part.chunk[..], &[0; 8]].concat().into()),
    ];
    let (context, step) = liar.client();
    for (name, lie) in lies {
        let x = step.call().device("/job:worker").arg(ramp(MIB, 1, 0)).one();
        let before = context.memory_used();
        liar.change(("Download", false), lie);
        let error = x.fetch().expect_err(name);
        assert_eq!(error.kind(), ErrorKind::Internal, "{name}: {error}");
        assert!(context.memory_used() <= before, "{name}");
        liar.be_honest();
        assert!(x.fetch().expect(name) == ramp(MIB, 1, 0));
    }
}

#[test]
fn a_workers_text_stays_text_and_is_bounded() {
    let liar = Liar::start();
    let (_context, step) = liar.client();
    let text = || format!("\u{1b}[2J\r\nerror: forged{}", "x".repeat(3 << 20));
    liar.change_results(move |reply| {
        let origin = Some(pb::Record { function: text(), device: text(), ..Default::default() });
        let (kind, message, backtrace) = ("Novel".to_owned(), text(), vec![text()]);
        reply.error = Some(pb::Error { kind, message, backtrace, origin, poisoned: false });
    });
    let shown = run(&step, ints(&[1])).fails(ErrorKind::Internal, &[]).to_string();
    assert!(!shown.contains(['\u{1b}', '\r']) && !shown.contains("\nerror"), "{shown:.200}");
    assert!(shown.len() < 2 << 20, "{}", shown.len());

    liar.change_results(move |reply| {
        let (log, most) = (text() + "\u{1b}", u64::MAX);
        let usage = pb::Usage {
            log,
            queue_ns: most,
            run_ns: most,
            log_dropped: most,
            ..Default::default()
        };
        reply.usage = Some(usage);
    });
    let log = step.call().device("/job:worker").arg(ints(&[1])).run().unwrap().record().usage.log;
    assert!(!log.contains('\u{1b}') && log.len() <= 2 << 20);
}

#[test]
fn a_reply_that_never_comes_ends_at_the_deadline() {
    let liar = Liar::start();
    let (_context, step) = liar.client();
    liar.change_results(|reply| reply.op_id = u64::MAX);
    let call =
        step.call().device("/job:worker").arg(ints(&[1])).timeout(Duration::from_millis(200));
    let kind = call.outcome().unwrap_err().kind();
    assert!(matches!(kind, ErrorKind::DeadlineExceeded | ErrorKind::Internal), "{kind}");
}

#[test]
fn a_worker_that_always_lacks_something_is_given_up() {
    let liar = Liar::start();
    let (_context, step) = liar.client();
    let module = step.parts().into_iter().find_map(|part| match part {
        tensorpen::Part::Module { hash, .. } => Some(hash.as_bytes().to_vec()),
        _ => None,
    });
    for (hash, plus) in [module.unwrap(), vec![7; 32], vec![7; 3]].into_iter().zip(1i64..) {
        let hash = Bytes::from(hash);
        liar.change(("Enqueue", false), move |response: &mut pb::EnqueueResponse| {
            for reply in &mut response.replies {
                reply.error = Some(pb::Error { kind: "NotFound".into(), ..Default::default() });
                reply.missing = vec![hash.clone()];
            }
        });
        let other = step.bind("plus", tensorpen::AttrValue::Int(plus)).unwrap();
        let error = run(&other, ints(&[1])).unwrap_err();
        assert_ne!(error.kind(), ErrorKind::DeadlineExceeded, "{error}");
    }
}

#[test]
fn a_worker_with_absurd_facts_is_refused() {
    let liar = Liar::start();
    for cpu_devices in [0, u32::MAX] {
        liar.change(("CreateContext", false), move |made: &mut pb::CreateContextResponse| {
            made.cpu_devices = cpu_devices;
        });
        liar.builder().build().fails(ErrorKind::Internal, &[&liar.address]);
    }
}

#[test]
fn a_feature_that_a_worker_lacks_is_named() {
    let liar = Liar::start();
    liar.change(("CreateContext", true), |request: &mut pb::CreateContextRequest| {
        request.required_features.push("teleport".to_owned());
    });
    liar.builder().build().fails(ErrorKind::Unsupported, &["teleport", &liar.address]);

    // An older worker may not know even that it was asked.
    liar.change(("CreateContext", false), |made: &mut pb::CreateContextResponse| {
        made.features.retain(|feature| feature != "resume");
    });
    liar.builder().build().fails(ErrorKind::Unsupported, &["resume", &liar.address]);
}

#[test]
fn seeded_damage_to_replies_ends_every_call() {
    let liar = Liar::start();
    let mut failures = 0;
    for seed in 0..40 {
        let ((_context, step), mut rng) = (liar.client(), fastrand::Rng::with_seed(seed));
        liar.tell(move |_, is_request, message| {
            let mut bytes = message.to_vec();
            if !is_request && !bytes.is_empty() && rng.bool() {
                let at = rng.usize(..bytes.len().min(48));
                bytes[at] = rng.u8(..);
            }
            bytes.into()
        });
        let call = step.call().device("/job:worker").timeout(Duration::from_millis(200));
        let outcome = call.arg(ramp(if seed % 2 == 0 { 16 } else { MIB / 2 }, 1, 0)).outcome();
        failures += usize::from(outcome.is_err());
    }
    assert!(failures > 5, "only {failures} noticed");
}
