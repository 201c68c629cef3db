//! Each of these runs its script after its writes.

use tensorpen_guest::Started;
use tensorpen_guest::prelude::*;

use crate::script;

#[function]
fn peek(
    variable: Variable<i64>,
    #[attr] rows: Option<&[i64]>,
    #[attr(default = "")] script: &str,
) -> Result<Tensor<i64>> {
    script::run(script)?;
    rows.map_or_else(|| variable.read(), |rows| variable.rows(rows))
}

#[function(T = [i64, f32])]
fn bump<T: Element>(
    variable: AccumulateVariable<T>,
    by: Tensor<T>,
    #[attr] rows: Option<&[i64]>,
    #[attr(default = "")] script: &str,
) -> Result<()> {
    match rows {
        Some(rows) => variable.scatter_add(rows, &by)?,
        None => variable.add(&by)?,
    }
    script::run(script)
}

/// A step of training: moves these rows half the way to `target`, and gives how far off they were.
#[function]
fn approach(
    variable: AccumulateVariable<i64>,
    target: Tensor<i64>,
    #[attr] rows: &[i64],
    #[attr(default = "")] script: &str,
) -> Result<Tensor<i64>> {
    let now = variable.rows(rows)?;
    let gaps = target.as_slice().iter().zip(now.as_slice()).map(|(target, now)| target - now);
    let gaps = Tensor::from_vec(now.shape(), gaps.collect())?;
    variable.scatter_add(rows, &gaps.map(|gap| gap / 2))?;
    script::run(script)?;
    Ok(Tensor::scalar(gaps.as_slice().iter().map(|gap| gap.abs()).sum()))
}

/// Appends a decimal digit, so that the value spells the order of the calls. Gives what it reads
/// after its own write.
#[function]
fn append(
    variable: MutVariable<i64>,
    #[attr] digit: i64,
    #[attr(default = "")] script: &str,
) -> Result<Tensor<i64>> {
    variable.assign(&variable.read()?.map(|value| value.wrapping_mul(10).wrapping_add(digit)))?;
    script::run(script)?;
    variable.read()
}

/// Adds `x`, assigns `x`, and adds it twice more.
#[function]
fn rewrite(variable: MutVariable<i64>, x: Tensor<i64>) -> Result<()> {
    variable.add(&x)?;
    variable.assign(&x)?;
    variable.add(&x)?;
    variable.add(&x)
}

#[function]
fn transfer(
    from: MutVariable<i64>,
    to: AccumulateVariable<i64>,
    amount: Tensor<i64>,
    #[attr(default = "")] script: &str,
) -> Result<()> {
    from.add(&amount.map(|amount| -amount))?;
    to.add(&amount)?;
    script::run(script)
}

/// Has each device add `by`, and adds 1000 itself. Gives what it then reads.
#[function(callees = "bump")]
fn bump_from(
    variable: AccumulateVariable<i64>,
    by: Tensor<i64>,
    #[attr] devices: Vec<String>,
    #[attr(default = "")] script: &str,
) -> Result<Tensor<i64>> {
    let bump = |device| Call::new("bump").arg(&variable).arg(&by).on(device).start();
    let started: Vec<_> = devices.iter().map(bump).collect();
    started.into_iter().try_for_each(Started::wait)?;
    variable.add(&Tensor::full(by.shape(), 1000)?)?;
    script::run(script)?;
    variable.read()
}

/// Appends 1, 2 and so on to a variable of its own, a digit from each device, without waiting
/// between the calls. The first call runs the script.
#[function(callees = "append")]
fn spell(#[attr] devices: Vec<String>, #[attr] script: &str) -> Result<Tensor<i64>> {
    let variable = MutVariable::new(Tensor::scalar(0i64));
    let append = |(device, digit): (&String, i64)| {
        let call = Call::new("append").arg(&variable).attr("digit", digit).on(device);
        call.attr("script", if digit == 1 { script } else { "" }).start()
    };
    let started: Vec<_> = devices.iter().zip(1..).map(append).collect();
    started.into_iter().try_for_each(Started::wait)?;
    variable.read()
}

/// Passes the variable to a callee that needs more access than it has itself.
#[function(callees = "append")]
fn overreach(variable: AccumulateVariable<i64>) -> Result<()> {
    Call::new("append").arg(&variable).attr("digit", 1).start().wait()
}

/// Starts a write, runs its script, and returns without waiting for the write.
#[function(callees = "bump")]
fn abandon_bump(
    variable: AccumulateVariable<i64>,
    by: Tensor<i64>,
    #[attr] inner: &str,
    #[attr] script: &str,
) -> Result<()> {
    let _running = Call::new("bump").arg(&variable).arg(&by).attr("script", inner).start();
    script::run(script)
}
