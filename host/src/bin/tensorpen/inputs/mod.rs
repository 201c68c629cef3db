//! Gives each input and attribute of the command line to the parameter that it is meant for.

mod dtypes;
mod source;

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use source::{Source, Value};
use tensorpen::{
    AttrValue, Context, Function, Tensor,
    internal::{is_name, model_parts},
    signature::{Attr, Param, Signature},
};

use crate::{
    args::Given,
    console::{listed, note},
    failure::{Failure, Result},
    literal,
    target::Target,
};

/// What a call is given. A list's name comes once for each item.
#[derive(Clone)]
pub struct Inputs {
    pub tensors: Vec<(String, Tensor)>,
    pub attrs: Vec<(String, AttrValue)>,
}

/// The members of a file that was given without a parameter's name.
struct Archive<'a> {
    path: &'a OsStr,
    members: Vec<(String, Tensor)>,
}

/// A parameter, and the values found for it so far.
struct Slot<'a> {
    param: &'a Param,
    values: Vec<Value>,
    /// The archive that they came from.
    archive: Option<&'a OsStr>,
}

struct Slots<'a> {
    signature: &'a Signature,
    /// The function's own parameters, then those that only its `init` has.
    slots: Vec<Slot<'a>>,
}

impl Inputs {
    /// Named inputs go first, then the members of archives. The others fill what is left, in order.
    pub fn read(args: &Given, signature: &Signature) -> Result<Self> {
        let attrs = attributes(&args.attrs, signature)?;
        let mut slots = Slots::new(signature);
        let (mut archives, mut unnamed) = (Vec::new(), Vec::new());
        for input in &args.inputs {
            if let Some((slot, text)) = slots.named_by(input)? {
                slot.fill(Source::new(text))?;
                continue;
            }
            let mut source = Source::new(input);
            match source.take_archive() {
                Some(members) => archives.push(Archive { path: input, members }),
                None => unnamed.push(source),
            }
        }
        archives.into_iter().try_for_each(|archive| slots.fill_from(archive))?;
        slots.fill_in_order(unnamed)?;
        Ok(Self { tensors: dtypes::settle(slots.slots)?, attrs })
    }

    /// Binds the callees, and takes out and binds what the function's `init` needs.
    pub fn bind_to(
        &mut self,
        unbound: &Function,
        args: &Given,
        context: &Context,
    ) -> Result<Function> {
        let mut function = unbound.clone();
        let is_model = model_parts(unbound).is_some();
        for (slot, callee) in args.callees.iter().filter(|_| !is_model) {
            function = function.bind(slot, Target::parse(OsStr::new(callee)).function(context)?)?;
        }
        let Some(init) = &unbound.signature().init else { return Ok(function) };
        let is_attr = |name: &str| init.attrs.iter().any(|attr| attr.name == name);
        for (name, value) in self.attrs.extract_if(.., |(name, _)| is_attr(name)) {
            function = function.bind(&name, value)?;
        }
        let is_param = |name: &str| init.params.iter().any(|param| param.name == name);
        for (name, tensor) in self.tensors.extract_if(.., |(name, _)| is_param(name)) {
            function = function.bind(&name, tensor)?;
        }
        Ok(function)
    }
}

fn all_attrs(signature: &Signature) -> impl Iterator<Item = &Attr> {
    signature.attrs.iter().chain(signature.init.iter().flat_map(|init| &init.attrs))
}

fn attributes(
    given: &[(String, String)],
    signature: &Signature,
) -> Result<Vec<(String, AttrValue)>> {
    let mut attrs: Vec<(String, AttrValue)> = Vec::new();
    for (name, text) in given {
        if attrs.iter().any(|(earlier, _)| earlier == name) {
            return Err(Failure::usage(format!("the attribute `{name}` is given twice")));
        }
        let Some(attr) = all_attrs(signature).find(|attr| attr.name == *name) else {
            let known = listed(all_attrs(signature).map(|attr| &attr.name));
            return Err(Failure::invalid(format!(
                "`{}` has no attribute `{name}`; it has: {known}\n{signature}",
                signature.name
            )));
        };
        attrs.push((name.clone(), literal::attribute(name, attr.ty, text)?));
    }
    Ok(attrs)
}

impl Slot<'_> {
    fn fill(&mut self, source: Source) -> Result<()> {
        if !self.param.list && !self.values.is_empty() {
            let name = &self.param.name;
            return Err(Failure::invalid(format!("`{name}` is given twice, but is not a list")));
        }
        self.values.extend(source.values_for(self.param)?);
        Ok(())
    }
}

impl<'a> Slots<'a> {
    fn new(signature: &'a Signature) -> Self {
        let is_new = |param: &&Param| signature.params.iter().all(|own| own.name != param.name);
        let of_init = signature.init.iter().flat_map(|init| &init.params).filter(is_new);
        let slot = |param| Slot { param, values: Vec::new(), archive: None };
        Self { signature, slots: signature.params.iter().chain(of_init).map(slot).collect() }
    }

    fn names(&self) -> String {
        listed(self.slots.iter().map(|slot| &slot.param.name))
    }

    /// Splits `PARAM=VALUE`. A file that exists keeps the `=` in its name, unless both would work.
    fn named_by<'t>(&mut self, input: &'t OsStr) -> Result<Option<(&mut Slot<'a>, &'t OsStr)>> {
        let bytes = input.as_bytes();
        let splits = (0..bytes.len()).filter(|&at| bytes[at] == b'=');
        let mut splits =
            splits.filter_map(|at| Some((str::from_utf8(&bytes[..at]).ok()?, &bytes[at + 1..])));
        // A model's names may hold any character.
        let is_param = |name: &str| self.slots.iter().any(|slot| slot.param.name == name);
        let Some((name, text)) = (splits.clone().find(|(name, _)| is_param(name)))
            .or_else(|| splits.next().filter(|(name, _)| is_name(name)))
        else {
            return Ok(None);
        };
        let (text, is_file) = (OsStr::from_bytes(text), Path::new(input).exists());
        let function = &self.signature.name;
        match self.slots.iter().position(|slot| slot.param.name == name) {
            Some(slot) if !is_file || Path::new(text).exists() => {
                Ok(Some((&mut self.slots[slot], text)))
            }
            _ if is_file => Ok(None),
            _ if all_attrs(self.signature).any(|attr| attr.name == name) => Err(Failure::invalid(
                format!("`{name}` is an attribute: write `--attr {}`", input.display()),
            )),
            _ => Err(Failure::invalid(format!(
                "`{function}` has no parameter `{name}`; it has: {}",
                self.names()
            ))),
        }
    }

    fn fill_from(&mut self, Archive { path, mut members }: Archive<'a>) -> Result<()> {
        let (file, count) = (path.display(), members.len());
        let mut overridden = Vec::new();
        for slot in &mut self.slots {
            let (name, found) = (&slot.param.name, source::take_members(&mut members, slot.param));
            match slot.archive {
                _ if found.is_empty() => {}
                Some(other) => {
                    return Err(Failure::invalid(format!(
                        "both {} and {file} hold `{name}`; choose with `{name}=FILE`",
                        other.display()
                    )));
                }
                None if !slot.values.is_empty() => overridden.push(name),
                None => (slot.values, slot.archive) = (found, Some(path)),
            }
        }
        let unused = members.iter().map(|(name, _)| name);
        if members.len() == count {
            return Err(Failure::invalid(format!(
                "no member of {file} has a parameter's name; choose with `PARAM={file}:MEMBER`\n\
                 members: {}\nparameters: {}",
                listed(unused),
                self.names()
            )));
        }
        if members.len() + overridden.len() > 0 {
            note(format_args!("ignoring {} of {file}", listed(unused.chain(overridden))));
        }
        Ok(())
    }

    /// A list takes all that are left.
    fn fill_in_order(&mut self, sources: Vec<Source>) -> Result<()> {
        let own = &mut self.slots[..self.signature.params.len()];
        let mut sources = sources.into_iter();
        for slot in own.iter_mut().filter(|slot| slot.values.is_empty()) {
            let count = if slot.param.list { usize::MAX } else { 1 };
            sources.by_ref().take(count).try_for_each(|source| slot.fill(source))?;
        }
        match sources.next() {
            Some(extra) => Err(extra.surplus(self.signature)),
            None => Ok(()),
        }
    }
}
