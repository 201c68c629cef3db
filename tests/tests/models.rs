//! ONNX models in the library, on the command line and over plain gRPC. The tests of what they
//! compute are in `tests/python`, beside ONNX's own tools.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    time::{Duration, Instant},
};

use sha2::{Digest, Sha256};
use tensorpen::{ErrorKind, Function, Part, Tensor};
use tensorpen_proto::{self as pb, worker_client::WorkerClient};
use tensorpen_tests::{Place, Run, WorkerProcess, at_places, guest, reference, tensorpen};
use tonic::{Code, transport::Channel};

const TABLE_BYTES: u64 = 2048 * 4096 * 4;
/// Of what the model `empty` gives for no rows.
const EMPTY_SHAPES: [&[usize]; 3] = [&[2, 0, 2], &[0, 8], &[0]];

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("models");
    fs::create_dir_all(&folder).unwrap();
    reference("small_models.py").arg(&folder).succeeds();
    folder
});

fn file(name: &str) -> PathBuf {
    FOLDER.join(format!("{name}.onnx"))
}

fn vector(values: &[f32]) -> Tensor {
    Tensor::from_slice(&[values.len()], values).unwrap()
}

/// Picks row 3 of the table.
fn one_hot() -> Tensor {
    Tensor::from_fn(&[1, 2048], |index| f32::from(index == 3)).unwrap()
}

fn empty(shape: &[usize]) -> Tensor {
    Tensor::from_slice::<f32>(shape, &[]).unwrap()
}

async fn connect(worker: &WorkerProcess) -> WorkerClient<Channel> {
    let endpoint = Channel::from_shared(format!("http://{}", worker.address)).unwrap();
    WorkerClient::new(endpoint.connect().await.unwrap())
}

fn part(content: &[u8], hash: &[u8]) -> pb::PutRequest {
    let (hash, length) = (hash.to_vec().into(), content.len() as u64);
    let header = pb::put_request::Header { hash, length, r#type: None, model: true };
    pb::PutRequest { header: Some(header), chunk: content.to_vec().into() }
}

fn modules(function: &Function) -> Vec<Part> {
    function.parts().into_iter().filter(|part| matches!(part, Part::Module { .. })).collect()
}

at_places!([Local, Worker]:
    a_model_is_called_and_bound_by_its_own_names,
    models_share_one_compiled_module,
    a_model_is_another_models_operator,
    an_endless_model_stops_when_told,
    empty_results_keep_their_dtype_and_shape,
);

fn a_model_is_called_and_bound_by_its_own_names(place: Place) {
    let site = place.site();
    let model = site.context.load(file("odd")).unwrap();
    assert_eq!(model.signature().to_string(), "model(a=b:0: f32[n], in/1: f32[n]) -> y 0: f32");
    let call = site.call(&model).named("in/1", vector(&[1.0])).named("a=b:0", vector(&[5.0]));
    assert_eq!(call.run().unwrap().named("y 0").unwrap().fetch().unwrap(), vector(&[4.0]));

    let bound = model.bind("a=b:0", vector(&[7.0])).unwrap();
    let outputs = site.call(&bound).arg(vector(&[1.0])).run().unwrap();
    assert_eq!(outputs.into_one().unwrap().fetch().unwrap(), vector(&[6.0]));
    let error = site.call(&bound).arg(vector(&[1.0, 2.0])).run().unwrap_err();
    assert!(error.message().contains("n is 1 in `a=b:0`"), "{error}");
}

fn models_share_one_compiled_module(place: Place) {
    let site = place.setup().client(|builder| builder.asynchronous(true)).start();
    let first = site.context.load(file("odd")).unwrap();
    site.call(&first).prepare().unwrap();
    let second = site.context.load_bytes(&fs::read(file("scale")).unwrap(), &[]).unwrap();
    assert_eq!(modules(&first), modules(&second));
    assert_eq!(second.hash(), site.context.load(file("scale")).unwrap().hash());
    for is_warm in [false, true] {
        let usage = site.call(&second).arg(vector(&[1.0])).run().unwrap().record().usage;
        assert_eq!((usage.compiled, usage.warm), (false, is_warm));
    }
    assert_eq!(site.context.load_bytes(b"junk", &[]).unwrap_err().kind(), ErrorKind::InvalidFile);
    site.context.sync().unwrap();
}

fn a_model_is_another_models_operator(place: Place) {
    let site = place.site();
    let context = &site.context;
    let error = context.load(file("custom")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(["my.Twice", "my.Other"].iter().all(|op| error.message().contains(op)), "{error}");

    let double = context.register_file(guest("guest-bench")).unwrap().function("double").unwrap();
    context.register_op("my.Twice", &double).unwrap();
    context.register_op("Other", &context.load(file("scale")).unwrap()).unwrap();
    let outputs = site.call(&context.load(file("custom")).unwrap()).arg(vector(&[3.0])).run();
    assert_eq!(outputs.unwrap().into_one().unwrap().fetch().unwrap(), vector(&[60.0]));
}

fn an_endless_model_stops_when_told(place: Place) {
    let site = place.site();
    let model = site.context.load(file("endless")).unwrap();
    site.call(&model).prepare().unwrap();
    let call = || site.call(&model).arg(Tensor::scalar(true).unwrap());
    let (brief, running) = (Duration::from_millis(50), call().start().unwrap());
    assert_eq!(call().timeout(brief).run().unwrap_err().kind(), ErrorKind::DeadlineExceeded);
    assert_eq!(call().cpu_time(brief).run().unwrap_err().kind(), ErrorKind::LimitExceeded);
    running.cancel();
    assert_eq!(running.wait().unwrap_err().kind(), ErrorKind::Cancelled);
}

fn empty_results_keep_their_dtype_and_shape(place: Place) {
    let site = place.site();
    let outputs = site.call(&site.context.load(file("empty")).unwrap()).arg(empty(&[0, 4])).run();
    let handles = outputs.unwrap().into_vec().unwrap();
    let results: Vec<_> = handles.iter().map(|handle| handle.fetch().unwrap()).collect();
    assert_eq!(results, EMPTY_SHAPES.map(empty));
}

#[tokio::test]
async fn empty_results_keep_them_over_plain_grpc() {
    let worker = WorkerProcess::start(&[]);
    let wire = |shape: &[usize]| {
        let shape = shape.iter().map(|&size| size as u64).collect();
        pb::Tensor { r#type: Some(pb::TensorType { dtype: 1, shape }), data: Some([][..].into()) }
    };
    let inputs = vec![pb::call_request::Input { name: String::new(), tensor: Some(wire(&[0, 4])) }];
    let parts = vec![part(&fs::read(file("empty")).unwrap(), &[])];
    let request = pb::CallRequest { parts, inputs, ..Default::default() };
    let response = connect(&worker).await.call(request).await.unwrap().into_inner();
    assert_eq!(response.results, EMPTY_SHAPES.map(wire));
}

#[test]
fn a_model_holds_only_its_weights_and_only_while_it_lives() {
    let context = Place::Local.site().context;
    context.load(file("scale")).unwrap();
    let before = context.memory_used();
    let model = context.load(file("table")).unwrap();
    let held = context.memory_used() - before;
    assert!((TABLE_BYTES..TABLE_BYTES + (1 << 20)).contains(&held), "{held}");
    model.call().arg(one_hot()).run().unwrap();
    drop(model);
    let dropped = Instant::now();
    while context.memory_used() > before {
        assert!(dropped.elapsed() < Duration::from_secs(60), "its instance is still there");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Pages that several mappings share count once.
fn proportional_bytes(worker: &WorkerProcess) -> u64 {
    let rollup = fs::read_to_string(format!("/proc/{}/smaps_rollup", worker.child.id())).unwrap();
    let line = rollup.lines().find_map(|line| line.strip_prefix("Pss_Shmem:")).unwrap();
    let anonymous = rollup.lines().find_map(|line| line.strip_prefix("Pss_Anon:")).unwrap();
    let kib = |text: &str| text.trim().trim_end_matches(" kB").parse::<u64>().unwrap();
    (kib(line) + kib(anonymous)) << 10
}

#[test]
fn a_worker_gets_the_weights_once_and_its_instances_share_them() {
    let site = Place::Worker.setup().proxied().start();
    let model = site.context.load(file("table")).unwrap();
    let row = Tensor::from_fn(&[1, 4096], |column| (3 + column) as f32).unwrap();
    let check = |site: &tensorpen_tests::Site, model: &Function| {
        let outputs = site.call(model).arg(one_hot()).run().unwrap();
        assert_eq!(outputs.into_one().unwrap().fetch().unwrap(), row);
    };
    check(&site, &model);
    assert!(site.proxies[0].take_traffic().up > TABLE_BYTES);

    let before = proportional_bytes(&site.workers[0]);
    let neighbours: Vec<_> = (0..3).map(|_| site.neighbour()).collect();
    let models = neighbours.iter().map(|site| site.context.load(file("table")).unwrap());
    let models: Vec<_> = models.collect();
    neighbours.iter().zip(&models).for_each(|(site, model)| check(site, model));
    assert!(site.proxies[0].take_traffic().up < 1 << 20);
    let more = proportional_bytes(&site.workers[0]).saturating_sub(before);
    assert!(more < TABLE_BYTES / 2, "three more instances took {more} bytes");
}

#[tokio::test]
async fn a_worker_takes_a_plain_file() {
    let worker = WorkerProcess::start(&[]);
    let mut client = connect(&worker).await;
    let r#type = Some(pb::TensorType { dtype: 1, shape: vec![1] });
    let tensor = Some(pb::Tensor { r#type, data: Some(2f32.to_le_bytes().to_vec().into()) });
    let inputs = vec![pb::call_request::Input { name: "x".to_owned(), tensor }];

    let content = fs::read(file("scale")).unwrap();
    let whole = part(&content, &Sha256::digest(&content));
    let function_hash =
        client.put(tokio_stream::once(whole.clone())).await.unwrap().into_inner().hash;
    let by_hash = pb::CallRequest { function_hash, inputs: inputs.clone(), ..Default::default() };
    let at_once = pb::CallRequest { parts: vec![whole], inputs, ..Default::default() };
    for request in [by_hash, at_once] {
        let results = client.call(request).await.unwrap().into_inner().results;
        assert_eq!(results[0].data.as_deref(), Some(&20f32.to_le_bytes()[..]));
    }

    for (part, code, cause) in [
        (part(&content, &[0; 32]), Code::InvalidArgument, "hash"),
        (part(&content[..20], &[]), Code::InvalidArgument, "cut"),
        (part(&fs::read(file("custom")).unwrap(), &[]), Code::Unimplemented, "my.Twice"),
    ] {
        let status = client.put(tokio_stream::once(part)).await.unwrap_err();
        assert!(status.code() == code && status.message().contains(cause), "{status}");
    }
}

fn command(args: &[&str]) -> Command {
    let mut command = tensorpen();
    command.current_dir(&*FOLDER).args(args);
    command
}

#[test]
fn the_command_line_runs_inspects_and_measures_a_model() {
    for placement in [&[][..], &["--workers", "1"]] {
        let run = |args: &[&str]| command(args).args(placement).succeeds().stdout;
        assert_eq!(run(&["run", "odd.onnx", "in/1=[1]", "a=b:0=[5]"]), "y 0: f32[1]\n[4.]\n");
        let ops = ["--bind", "my.Twice=scale.onnx", "--bind", "Other=ops:Neg"];
        assert_eq!(
            run(&[&["run", "custom.onnx", "[2]"], &ops[..]].concat()),
            "y: f32[1]\n[-20.]\n"
        );
    }
    let shown = command(&["inspect", "scale.onnx"]).succeeds().stdout;
    assert!(shown.starts_with("model(x: f32[n]) -> y: f32\n") && shown.contains("y[n]"), "{shown}");
    let shown = command(&["inspect", "odd.onnx", "--json"]).succeeds().stdout;
    let shown: serde_json::Value = serde_json::from_str(&shown).unwrap();
    assert_eq!(shown["functions"][0]["params"][1]["name"], "in/1");
    let bench = ["bench", "scale.onnx", "[1]", "--calls", "3", "--connect"];
    let worker = WorkerProcess::start(&[]);
    assert!(command(&bench).arg(&worker.address).succeeds().stdout.contains("warm call"));
}

#[test]
fn the_command_line_keeps_an_empty_result_and_explains_mistakes() {
    let members = [("x".to_owned(), empty(&[0, 4]))];
    tensorpen::write_tensors(FOLDER.join("none.npz"), &members).unwrap();
    let printed = command(&["run", "empty.onnx", "none.npz"]).succeeds().stdout;
    let heads: Vec<_> = printed.lines().filter(|line| line.contains(": ")).collect();
    assert_eq!(heads, ["y: f32[2, 0, 2]", "wide: f32[0, 8]", "most: f32[0]"]);
    for (args, status, cause) in [
        (&["run", "custom.onnx", "[1]"][..], 1, "my.Twice"),
        (&["run", "odd.onnx", "[1]"], 1, "no argument is given for `in/1`"),
        (&["run", "absent.onnx"], 1, "absent.onnx"),
        (&["run", "scale.onnx:f"], 2, "leave out `:f`"),
        (&["run", "endless.onnx", "true", "--limit", "cpu_time=200ms"], 1, "cpu_time"),
    ] {
        let stderr = command(args).exits_with(status).stderr;
        assert!(stderr.contains(cause), "{args:?}: {stderr}");
    }
}
