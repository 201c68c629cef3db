//! A function and its options, checked and brought together.

use syn::ext::IdentExt;
use syn::{FnArg, GenericParam, Ident, ItemFn, Pat, PatType, Path, Result, ReturnType, Type};
use tensorpen_abi::DType;
use tensorpen_abi::signature::{
    ParamKind, ShapePattern, check_device_name, is_dtype_variable, is_name,
};

use crate::attrs::Attr;
use crate::options::{Options, Text, no_dtype};
use crate::syntax::{bare_type, split_list, wrapped};
use crate::types::{Count, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Function,
    Init,
}

/// One of the Rust function's parameters.
pub enum Input {
    /// What `init` made.
    State,
    /// An index into `params`.
    Param(usize),
    /// An index into `attrs`.
    Attr(usize),
}

pub struct Entry<'a> {
    pub role: Role,
    pub item: &'a ItemFn,
    pub name: String,
    pub generics: Vec<Ident>,
    pub inputs: Vec<Input>,
    pub params: Vec<Value>,
    pub attrs: Vec<Attr>,
    pub results: Vec<Value>,
    /// The return type, without any `Result` around it.
    pub output: Option<&'a Type>,
    pub fallible: bool,
    pub dtype_lists: Vec<(Ident, Vec<DType>)>,
    pub callees: Vec<String>,
    pub init: Option<Path>,
}

impl<'a> Entry<'a> {
    pub fn new(role: Role, options: Options, item: &'a ItemFn) -> Result<Self> {
        if role == Role::Init {
            check_init(&options, item)?;
        }
        let returned = match &item.sig.output {
            ReturnType::Default => None,
            ReturnType::Type(_, ty) => Some(bare_type(ty)),
        };
        let success = returned.and_then(|ty| wrapped("Result", ty));
        let mut entry = Entry {
            role,
            item,
            name: match options.name {
                Some(name) if is_name(&name.value) => name.value,
                Some(name) => bail!(name.at, "a name has only letters, digits and `_`"),
                None => item.sig.ident.unraw().to_string(),
            },
            generics: generics(item)?,
            inputs: Vec::new(),
            params: Vec::new(),
            attrs: Vec::new(),
            results: Vec::new(),
            output: success.or(returned),
            fallible: success.is_some(),
            dtype_lists: options.dtype_lists,
            callees: Vec::new(),
            init: options.init,
        };
        for input in &item.sig.inputs {
            let FnArg::Typed(input) = input else { bail!(input, "a method cannot be exported") };
            entry.add_input(input)?;
        }
        if let (Some(init), []) = (&entry.init, entry.inputs.as_slice()) {
            bail!(init, "the function needs a first parameter that borrows this state");
        }
        if role == Role::Function {
            entry.add_results(options.results.as_ref())?;
        }
        options.shapes.iter().try_for_each(|shapes| entry.set_shapes(shapes))?;
        options.dtypes.iter().try_for_each(|dtypes| entry.set_dtypes(dtypes))?;
        options.result_devices.iter().try_for_each(|devices| entry.set_result_devices(devices))?;
        options.callees.iter().try_for_each(|callees| entry.set_callees(callees))?;
        entry.check_dtype_variables()?;
        Ok(entry)
    }

    fn add_input(&mut self, input: &PatType) -> Result<()> {
        if self.init.is_some() && self.inputs.is_empty() {
            if !matches!(bare_type(&input.ty), Type::Reference(_)) {
                bail!(&input.ty, "with `init`, the first parameter borrows the state: `&State`");
            }
            self.inputs.push(Input::State);
            return Ok(());
        }
        let Pat::Ident(pattern) = &*input.pat else {
            bail!(&input.pat, "callers pass this by name, so it needs a plain one");
        };
        let name = pattern.ident.unraw().to_string();
        if let Some(marker) = input.attrs.iter().find(|attr| attr.path().is_ident("attr")) {
            self.inputs.push(Input::Attr(self.attrs.len()));
            self.attrs.push(Attr::new(name, marker, &input.ty)?);
            return Ok(());
        }
        let param = Value::new(name, &input.ty, &self.generics)?;
        if self.role == Role::Init && matches!(param.kind, ParamKind::Variable(_)) {
            bail!(&input.ty, "an `#[init]` function cannot take a variable");
        }
        self.inputs.push(Input::Param(self.params.len()));
        self.params.push(param);
        Ok(())
    }

    fn add_results(&mut self, names: Option<&Text>) -> Result<()> {
        let types: Vec<&Type> = match self.output {
            Some(Type::Tuple(tuple)) => tuple.elems.iter().collect(),
            output => output.into_iter().collect(),
        };
        let count = types.len();
        let names = match names {
            Some(text) => match text.names()? {
                names if names.len() == count => names,
                names => bail!(&text.at, "this names {} results, of {count}", names.len()),
            },
            None if count == 1 => vec!["result".to_owned()],
            None => (0..count).map(|index| format!("result{index}")).collect(),
        };
        for (index, (name, ty)) in names.into_iter().zip(types).enumerate() {
            let result = Value::new(name, ty, &self.generics)?;
            match (result.count, result.kind) {
                (Count::Optional, _) => bail!(ty, "a result cannot be optional: return a list"),
                (Count::List, _) if index + 1 < count => {
                    bail!(ty, "only the last result can be a list")
                }
                (_, ParamKind::Variable(_)) => bail!(ty, "a result cannot be a variable"),
                _ => self.results.push(result),
            }
        }
        Ok(())
    }

    /// Each parameter and result with its item of `"a, b -> c"`, where it has one.
    fn pair<'t>(&mut self, text: &'t Text) -> Result<Vec<(&mut Value, &'t str)>> {
        let items = text.items(self.params.len(), self.results.len())?;
        let values = self.params.iter_mut().chain(&mut self.results);
        Ok(values.zip(items).filter_map(|(value, item)| Some((value, item?))).collect())
    }

    fn set_shapes(&mut self, shapes: &Text) -> Result<()> {
        for (value, shape) in self.pair(shapes)? {
            let pattern = match shape.parse::<ShapePattern>() {
                Ok(pattern) => pattern,
                Err(error) => bail!(&shapes.at, "{error}"),
            };
            let is_vector = shape == "*" || matches!(pattern.dims(), [dim] if !dim.is_run());
            if matches!(value.kind, ParamKind::Bytes | ParamKind::Text) && !is_vector {
                bail!(&shapes.at, "`{}` is bytes or text, so it has one dimension", value.name);
            }
            value.shape = Some(shape.to_owned());
        }
        Ok(())
    }

    fn set_dtypes(&mut self, dtypes: &Text) -> Result<()> {
        for (value, dtype) in self.pair(dtypes)? {
            if dtype == "_" || value.dtype.as_deref() == Some(dtype) {
                continue;
            }
            if value.dtype.is_some() || value.kind != ParamKind::Tensor {
                bail!(&dtypes.at, "the type of `{}` settles its dtype: write `_`", value.name);
            }
            if dtype != "any" && !is_dtype_variable(dtype) && DType::from_name(dtype).is_none() {
                bail!(&dtypes.at, "{}", no_dtype(dtype));
            }
            value.dtype = Some(dtype.to_owned());
        }
        Ok(())
    }

    fn set_result_devices(&mut self, text: &Text) -> Result<()> {
        let (devices, count) = (split_list(&text.value), self.results.len());
        if devices.len() != count {
            bail!(&text.at, "this places {} results, of {count}", devices.len());
        }
        for (result, device) in self.results.iter_mut().zip(devices).filter(|(_, d)| *d != "_") {
            if let Err(error) = check_device_name(device) {
                bail!(&text.at, "{error}");
            }
            result.device = Some(device.to_owned());
        }
        Ok(())
    }

    fn set_callees(&mut self, callees: &Text) -> Result<()> {
        self.callees = callees.names()?;
        let params = self.params.iter().map(|param| &param.name);
        let mut taken = params.chain(self.attrs.iter().map(|attr| &attr.name));
        match taken.find(|name| self.callees.contains(name)) {
            Some(name) => bail!(&callees.at, "a callee and a parameter are both named `{name}`"),
            None => Ok(()),
        }
    }

    fn check_dtype_variables(&self) -> Result<()> {
        for generic in &self.generics {
            if !is_dtype_variable(&generic.to_string()) {
                bail!(generic, "a dtype variable starts with a capital");
            }
            if self.params_of(generic).next().is_none() {
                bail!(generic, "no parameter has the dtype `{generic}`, so no call can choose it");
            }
        }
        for (name, _) in &self.dtype_lists {
            if !self.params.iter().chain(&self.results).any(|value| has_dtype(value, name)) {
                bail!(name, "no parameter or result has the dtype `{name}`");
            }
        }
        Ok(())
    }

    /// The indices of the parameters whose dtype is this variable.
    pub fn params_of(&self, variable: &Ident) -> impl Iterator<Item = usize> {
        (0..self.params.len()).filter(move |&index| has_dtype(&self.params[index], variable))
    }

    /// The dtypes that this variable may stand for.
    pub fn dtypes_of(&self, variable: &Ident) -> &[DType] {
        let list = self.dtype_lists.iter().find(|(name, _)| name == variable);
        // A dtype that is added later must stay out, or functions with bounds would not compile.
        list.map_or(DType::ALL, |(_, dtypes)| dtypes)
    }
}

fn has_dtype(value: &Value, variable: &Ident) -> bool {
    value.dtype.as_ref().is_some_and(|dtype| variable == dtype)
}

fn generics(item: &ItemFn) -> Result<Vec<Ident>> {
    if let Some(token) = &item.sig.asyncness {
        bail!(token, "an exported function cannot be `async`: nested calls overlap without it");
    }
    if let Some(token) = &item.sig.unsafety {
        bail!(token, "an exported function cannot be `unsafe`");
    }
    let mut names = Vec::new();
    for param in &item.sig.generics.params {
        match param {
            GenericParam::Type(param) => names.push(param.ident.clone()),
            GenericParam::Const(param) => bail!(param, "only dtypes can be generic here"),
            GenericParam::Lifetime(_) => {}
        }
    }
    Ok(names)
}

fn check_init(options: &Options, item: &ItemFn) -> Result<()> {
    let refused = [&options.name, &options.results, &options.result_devices, &options.callees];
    if let Some(text) = refused.into_iter().flatten().next() {
        bail!(&text.at, "`#[init]` takes only `shapes`, `dtypes` and lists of dtypes");
    }
    if let Some(init) = &options.init {
        bail!(init, "an `#[init]` function cannot have an `init` of its own");
    }
    if matches!(item.sig.output, ReturnType::Default) {
        bail!(&item.sig.ident, "an `#[init]` function returns the state that it makes");
    }
    Ok(())
}
