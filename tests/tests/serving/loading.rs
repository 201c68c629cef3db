//! A unary call that brings a model along.

use std::{fs, thread, time::Duration};

use tensorpen_proto as pb;
use tensorpen_tests::{Run, reference};
use tonic::{Code, Request};

use crate::{
    expect::{PATIENCE, eventually},
    isolation::{Client, manifest, part},
    support::*,
};

#[test]
fn a_calls_timeout_covers_the_loading_of_its_model_and_cancels_that() {
    let folder = Folder::new();
    reference("small_models.py").arg(folder.path("")).succeeds();
    let mut model = part(&fs::read(folder.path("scale.onnx")).unwrap());
    model.header.as_mut().unwrap().model = true;
    let r#type = Some(pb::TensorType { dtype: 1, shape: vec![1] });
    let tensor = Some(pb::Tensor { r#type, data: Some(2f32.to_le_bytes().to_vec().into()) });
    let inputs = vec![pb::call_request::Input { name: String::new(), tensor }];
    let request = pb::CallRequest { parts: vec![model], inputs, ..Default::default() };
    let hostile = wat::parse_str(include_str!("../../guests/wat/hostile.wat")).unwrap();
    let (parts, manifest) = (vec![part(&hostile)], Some(manifest(&hostile, "sleep")));
    let sleeping = pb::CallRequest { parts, manifest, ..Default::default() };

    let worker = folder.worker_with("--limit concurrent_calls=1");
    let address = worker.address.clone();
    let send = move |request: Request<pb::CallRequest>, patience: Duration| {
        block_on(async {
            let mut client = Client::new(channel(&address).await);
            tokio::time::timeout(patience, client.call(request)).await.expect("the call ends")
        })
    };
    // This compiles the loader.
    let results = send(Request::new(request.clone()), 5 * PATIENCE).unwrap().into_inner().results;
    assert_eq!(results[0].data.as_deref(), Some(&20f32.to_le_bytes()[..]));

    // With the only sandbox taken, the loader waits for as long as it is let.
    let hold = send.clone();
    let sleeper = thread::spawn(move || hold(Request::new(sleeping), 2 * PATIENCE));
    eventually("the sandbox is taken", || worker.held(ANN, "calls") == 1);
    let cancelled = || {
        let calls = worker.logged("call").into_iter();
        calls.filter(|call| call["function"] == "load" && call["outcome"] == "Cancelled").count()
    };
    let options = Some(pb::Options { timeout_us: Some(1_000_000), ..Default::default() });
    let by_option = Request::new(pb::CallRequest { options, ..request.clone() });
    let status = send(by_option, PATIENCE / 2).unwrap_err();
    assert!(
        status.code() == Code::DeadlineExceeded && status.message().contains("Put"),
        "{status}"
    );
    eventually("the loader is cancelled", || cancelled() == 1);

    // The client's own timer may ring first, with another code.
    let mut by_header = Request::new(request);
    by_header.set_timeout(Duration::from_secs(1));
    send(by_header, PATIENCE / 2).unwrap_err();
    eventually("the second is cancelled", || cancelled() == 2);
    drop(worker);
    sleeper.join().unwrap().unwrap_err();
}
