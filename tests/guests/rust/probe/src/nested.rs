//! Where these take `devices`, their nested calls go to them in turn. An empty name is the caller's.

use tensorpen_guest::Pending;
use tensorpen_guest::prelude::*;

use crate::script;

/// Calls `callee` with `x` and the script `inner`, and then runs its own script.
#[function(callees = "step")]
fn relay(
    x: HostTensor<i64>,
    #[attr(default = "step")] callee: &str,
    #[attr(default = "")] device: &str,
    #[attr(default = "")] inner: &str,
    #[attr(default = "")] script: &str,
) -> Result<HostTensor<i64>> {
    let result = Call::new(callee).arg(&x).attr("script", inner).on(device).run()?;
    script::run(script)?;
    Ok(result)
}

/// Gives the text of its callee's error.
#[function(callees = "step")]
fn survive(#[attr] inner: &str, #[attr(default = "")] device: &str) -> Result<String> {
    let call = Call::new("step").arg(&Tensor::scalar(0i64)).attr("script", inner).on(device);
    match call.start().wait() {
        Ok(()) => fail!("the callee did not fail"),
        Err(error) => Ok(error.message().to_owned()),
    }
}

/// Neither slot names a function of this module.
#[function(callees = "first, second")]
fn compose(x: HostTensor<i64>, #[attr(default = "")] device: &str) -> Result<HostTensor<i64>> {
    let between = Call::new("first").arg(&x).on(device).start().result(0);
    Call::new("second").arg(&between).run()
}

#[function]
fn list_devices() -> Vec<String> {
    Device::all().iter().map(Device::to_string).collect()
}

#[function(callees = "whereabouts")]
fn visit(#[attr] devices: Vec<String>) -> Result<Vec<String>> {
    let visit = |device| Call::new("whereabouts").on(device).start().result(0);
    let visits: Vec<Pending> = devices.iter().map(visit).collect();
    visits.into_iter().map(Pending::wait).collect()
}

/// Starts a call for each script, of which number `i` gives `x + i`, and then waits for each.
#[function(callees = "step")]
fn fan_out(
    x: HostTensor<i64>,
    #[attr] scripts: Vec<String>,
    #[attr] devices: Vec<String>,
) -> Result<Vec<HostTensor<i64>>> {
    let start = |((script, device), index): ((&String, &String), i64)| {
        let call = Call::new("step").arg(&x).attr("plus", index).attr("script", script);
        call.on(device).start().result(0)
    };
    let pending: Vec<_> = scripts.iter().zip(devices.iter().cycle()).zip(0..).map(start).collect();
    pending.into_iter().map(Pending::wait).collect()
}

/// Passes `x` through a call for each script, of which number `i` gives `3 * x + i`. It runs its
/// own script when all have started, and then waits for the last.
#[function(callees = "step")]
fn chain(
    x: HostTensor<i64>,
    #[attr] scripts: Vec<String>,
    #[attr] devices: Vec<String>,
    #[attr(default = "")] script: &str,
) -> Result<HostTensor<i64>> {
    let mut last: Option<Pending> = None;
    for ((inner, device), index) in scripts.iter().zip(devices.iter().cycle()).zip(0i64..) {
        let call = Call::new("step").attr("times", 3).attr("plus", index).attr("script", inner);
        let call = match &last {
            Some(last) => call.arg(last),
            None => call.arg(&x),
        };
        last = Some(call.on(device).start().result(0));
    }
    script::run(script)?;
    last.map_or(Ok(x), Pending::wait)
}

/// Calls itself `width` times at each of `depth` levels, and counts the calls.
#[function(callees = "tree")]
fn tree(
    #[attr] depth: usize,
    #[attr] width: usize,
    #[attr] devices: Vec<String>,
    #[attr(default = "")] at_leaf: &str,
) -> Result<Tensor<i64>> {
    if depth == 0 {
        return script::run(at_leaf).map(|()| Tensor::scalar(1));
    }
    let branch = |index: usize| {
        let call = Call::new("tree").attr("depth", depth - 1).attr("width", width);
        let call = call.attr("devices", &devices).attr("at_leaf", at_leaf);
        call.on(&devices[(depth + index) % devices.len()]).start().result(0)
    };
    let mut count = 1;
    for branch in (0..width).map(branch).collect::<Vec<_>>() {
        count += branch.wait::<Tensor<i64>>()?.item()?;
    }
    Ok(Tensor::scalar(count))
}

/// Calls `step` for ever, whatever comes of it.
#[function(callees = "step")]
fn persist(#[attr] inner: &str, #[attr(default = "")] device: &str) {
    let x = HostTensor::from(Tensor::scalar(0i64));
    loop {
        let _ = Call::new("step").arg(&x).attr("script", inner).on(device).start().wait();
    }
}
