//! A context with its workers, and one function made ready to call: what `run` and `bench` share.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use tensorpen::{
    AttrValue, Call, CallRecord, Cluster, Context, Function, Tensor, TensorHandle, Variable,
    signature::{Param, ParamKind},
};

use crate::{
    args::CallArgs,
    failure::{Failure, Result},
    inputs::Inputs,
    interrupt::Watch,
    progress,
    settings::Settings,
    target::Target,
    workers::{self, WorkerProcess},
};

/// The job that a call goes to, if the cluster has it.
const MAIN_JOB: &str = "worker";

pub struct Session {
    _watch: Watch,
    pub context: Arc<Context>,
    /// Whether its workers are ones that this run did not start.
    pub is_connected: bool,
    loader_compiled: Arc<AtomicBool>,
    /// Empty for the context's default.
    device: String,
    // Last, so that the context closes while its workers still answer.
    _workers: Vec<WorkerProcess>,
}

/// A function with all that its calls are given.
pub struct Job<'a> {
    session: &'a Session,
    function: Function,
    attrs: Vec<(String, AttrValue)>,
    handles: Vec<(String, TensorHandle)>,
    pub variables: Vec<(Param, Variable)>,
    /// Given up to the first call, which lets their pages move into the sandbox.
    tensors: Vec<(String, Tensor)>,
}

impl Session {
    pub fn start(args: &CallArgs, settings: &Settings) -> Result<Self> {
        let running = running_workers(args)?;
        running.iter().try_for_each(|(source, _)| settings.check_for_connect(source))?;
        // Bad settings are reported here once, and not by every worker.
        if args.workers.is_some() {
            settings.builder()?.build()?;
        }
        let token = workers::new_token()?;
        let workers =
            (0..args.workers.unwrap_or(0)).map(|_| WorkerProcess::start(settings, &token));
        let mut workers = workers.collect::<Result<Vec<_>>>()?;
        let started = workers.iter_mut().map(WorkerProcess::ready).collect::<Result<Vec<_>>>()?;
        let is_connected = running.is_some();
        let cluster = running
            .map_or_else(|| Cluster::new().job(MAIN_JOB, started), |(_, cluster)| Ok(cluster))?;
        let builder = match args.workers {
            Some(_) => settings.builder()?.token(&token),
            None => args.credentials.apply(settings.builder()?)?,
        };
        let mut builder = progress::shown(builder).trace(args.trace.is_some());
        let loader_compiled = Arc::new(AtomicBool::new(false));
        if Target::parse(&args.function).is_model() {
            let compiled = loader_compiled.clone();
            builder =
                builder.on_record(move |call| _ = compiled.fetch_or(call.usage.compiled, Relaxed));
        }
        let context = Arc::new(builder.cluster(&cluster).build()?);
        let (_watch, device) = (Watch::over(&context)?, device(args, &cluster));
        Ok(Self { _watch, context, is_connected, loader_compiled, device, _workers: workers })
    }

    /// A model's module is compiled when it is loaded, so its first call's record does not say so.
    pub fn has_compiled(&self, first: &CallRecord) -> bool {
        first.usage.compiled || self.loader_compiled.load(Relaxed)
    }

    pub fn function(&self, args: &CallArgs) -> Result<Function> {
        Target::parse(&args.function).function_with(&args.given, &self.context)
    }

    /// Binds the callees and what `init` takes, and makes the variables.
    pub fn job(&self, args: &CallArgs, unbound: &Function, mut inputs: Inputs) -> Result<Job<'_>> {
        let function = inputs.bind_to(unbound, &args.given, &self.context)?;
        let (mut variables, mut tensors) = (Vec::new(), Vec::new());
        for (name, tensor) in inputs.tensors {
            match unbound.signature().params.iter().find(|param| param.name == name) {
                Some(param) if matches!(param.kind, ParamKind::Variable(_)) => {
                    variables
                        .push((param.clone(), self.context.variable_on(tensor, &self.device)?));
                }
                _ => tensors.push((name, tensor)),
            }
        }
        let (attrs, handles) = (inputs.attrs, Vec::new());
        Ok(Job { session: self, function, attrs, handles, variables, tensors })
    }

    pub fn save_trace(&self, args: &CallArgs) -> Result<()> {
        args.trace.iter().try_for_each(|path| self.context.save_trace(path)).map_err(Failure::from)
    }
}

/// The workers that are there already, and what named them.
fn running_workers(args: &CallArgs) -> Result<Option<(&'static str, Cluster)>> {
    Ok(match &args.cluster {
        Some(path) => Some(("--cluster", Cluster::read(path)?)),
        None if !args.connect.is_empty() => {
            Some(("--connect", Cluster::new().job(MAIN_JOB, &args.connect)?))
        }
        None if args.workers.is_some() => None,
        // As in TensorFlow, a cluster of one task is this process.
        None => {
            Some(("TF_CONFIG", Cluster::from_env()?)).filter(|(_, all)| all.tasks().count() > 1)
        }
    })
}

/// With workers, a name that gives no job means a worker, and then by default the first.
fn device(args: &CallArgs, cluster: &Cluster) -> String {
    let (job, task) = args.device.as_ref().map_or((None, None), |name| (name.job(), name.task()));
    let asked = args.device.as_ref().map(ToString::to_string).unwrap_or_default();
    let first =
        cluster.tasks().map(|(name, _)| name).min_by_key(|name| name.job() != Some(MAIN_JOB));
    match (first.as_ref().and_then(|first| first.job()), job, task) {
        (Some(job), None, None) => format!("/job:{job}/task:0{asked}"),
        (Some(job), None, Some(_)) => format!("/job:{job}{asked}"),
        _ => asked,
    }
}

impl Job<'_> {
    /// Puts the tensors on the device, so that every later call finds them there.
    pub fn keep_tensors(&mut self) -> Result<()> {
        let Session { context, device, .. } = self.session;
        for (name, tensor) in self.tensors.drain(..) {
            self.handles.push((name, context.tensor_on(tensor, device)?));
        }
        Ok(())
    }

    pub fn call(&mut self) -> Call {
        let mut call = self.function.call().device(&self.session.device);
        for (name, value) in &self.attrs {
            call = call.attr(name, value.clone());
        }
        for (name, handle) in &self.handles {
            call = call.named(name, handle);
        }
        for (param, variable) in &self.variables {
            call = call.named(&param.name, variable);
        }
        self.tensors.drain(..).fold(call, |call, (name, tensor)| call.named(&name, tensor))
    }
}
