use std::{io, path::Path};

use serde::{Serialize, Serializer};
use serde_json::Value;
use tensorpen::{
    CallRecord, DType, ErrorKind, Tensor,
    internal::{check_writable, printable},
    signature::{Access, DTypePattern, Param, ParamKind, Signature},
    write_tensors,
};

use crate::{
    args::RunArgs,
    console,
    failure::{Failure, Result},
    inputs::Inputs,
    json, print,
    session::{Job, Session},
};

/// A result, or the final value of a variable that the function may modify.
struct Output {
    name: String,
    tensor: Tensor,
    is_text: bool,
}

pub fn run(args: &RunArgs) -> Result<()> {
    let call = &args.call;
    if let Some(path) = &args.output {
        check_writable(path, &[DType::F32]).map_err(|error| match error.kind() {
            ErrorKind::InvalidArgument => Failure::usage(error.message()),
            _ => error.into(),
        })?;
    }
    call.trace.iter().try_for_each(|path| super::check_folder_of(path))?;
    let session = Session::start(call, &call.settings)?;
    let function = session.function(call)?;
    let signature = function.signature();
    let inputs = Inputs::read(&call.given, signature)?;
    let job = session.job(call, &function, inputs)?;
    if let Some(path) = &args.output {
        check_writable(path, &expected_dtypes(signature, &job))?;
    }

    let outcome = perform(job, signature);
    // The timeline of a failed call is wanted most, and a failure to save it loses no result.
    let traced = session.save_trace(call);
    let (outputs, record) = outcome?;
    console::show_log(&record);
    if let Some(path) = &args.output {
        save(path, &outputs)?;
    }
    if call.json {
        traced?;
        let results = Results { outputs: &outputs, with_data: args.output.is_none() };
        return json::print(&Report { results, record: json::record(&record) });
    }
    if args.output.is_none() {
        console::to_stdout(|out| outputs.iter().try_for_each(|output| output.print(out)))?;
        if outputs.iter().any(|output| !output.is_text && print::is_summarised(&output.tensor)) {
            console::note("large tensors are summarised; `-o FILE` and `--json` give all of them");
        }
    }
    traced
}

fn may_modify(param: &Param) -> bool {
    matches!(param.kind, ParamKind::Variable(access) if access > Access::Read)
}

/// As far as the signature tells them. A list counts as one, and an open dtype as `f32`.
fn expected_dtypes(signature: &Signature, job: &Job) -> Vec<DType> {
    let variables = job.variables.iter().map(|(param, _)| param).filter(|param| may_modify(param));
    let dtype = |param: &Param| match param.dtype {
        DTypePattern::Exact(dtype) => dtype,
        _ => DType::F32,
    };
    signature.results.iter().chain(variables).map(dtype).collect()
}

fn perform(mut job: Job, signature: &Signature) -> Result<(Vec<Output>, CallRecord)> {
    let returned = job.call().run()?;
    let record = returned.record();
    let mut handles = returned.into_vec()?.into_iter();
    let mut outputs = Vec::new();
    for param in &signature.results {
        let count = if param.list { usize::MAX } else { 1 };
        for (item, handle) in handles.by_ref().take(count).enumerate() {
            outputs.push(Output::new(param, item, handle.fetch()?));
        }
    }
    for param in signature.params.iter().filter(|param| may_modify(param)) {
        let given = job.variables.iter().filter(|(own, _)| own.name == param.name);
        for (item, (_, variable)) in given.enumerate() {
            let mut output = Output::new(param, item, variable.read()?.fetch()?);
            if signature.results.iter().any(|result| result.name == param.name) {
                output.name += ".variable";
            }
            outputs.push(output);
        }
    }
    Ok((outputs, record))
}

fn save(path: &Path, outputs: &[Output]) -> Result<()> {
    let named = outputs.iter().map(|output| (output.name.clone(), output.tensor.clone()));
    write_tensors(path, &named.collect::<Vec<_>>())?;
    let names = console::listed(outputs.iter().map(|output| &output.name));
    console::to_stderr(format_args!("wrote {names} to {}", path.display()));
    Ok(())
}

impl Output {
    fn new(param: &Param, item: usize, tensor: Tensor) -> Self {
        let name = if param.list { format!("{}.{item}", param.name) } else { param.name.clone() };
        Self { name, tensor, is_text: param.kind == ParamKind::Text }
    }

    fn text(&self) -> Option<&str> {
        self.is_text.then(|| str::from_utf8(self.tensor.as_bytes()).ok())?
    }

    fn print(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let (name, tensor) = (console::one_line(&self.name), &self.tensor);
        if let Some(text) = self.text() {
            let text = text.strip_suffix('\n').unwrap_or(text);
            return writeln!(out, "{name}: text\n{}", printable(text));
        }
        writeln!(out, "{name}: {}{:?}\n{}", tensor.dtype(), tensor.shape(), print::format(tensor))
    }
}

#[derive(Serialize)]
struct Report<'a> {
    results: Results<'a>,
    record: Value,
}

struct Results<'a> {
    outputs: &'a [Output],
    with_data: bool,
}

#[derive(Serialize)]
struct Entry<'a> {
    dtype: &'static str,
    shape: &'a [usize],
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<json::Elements<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
}

impl Serialize for Results<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.outputs.iter().map(|output| {
            let (tensor, text) = (&output.tensor, output.text().filter(|_| self.with_data));
            let data = (self.with_data && text.is_none()).then(|| json::Elements::of(tensor));
            (
                &output.name,
                Entry { dtype: tensor.dtype().name(), shape: tensor.shape(), data, text },
            )
        }))
    }
}
