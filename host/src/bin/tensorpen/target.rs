//! `FILE.wasm:name`, `ops:name` and the like.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use tensorpen::{Context, ErrorKind, Function, Module};

use crate::{
    args::Given,
    failure::{Failure, Result},
};

const BUILTINS: [&str; 3] = ["examples", "onnx", "ops"];

/// A file or a built-in module, and perhaps the name of something in it.
pub struct Target<'a> {
    pub path: &'a Path,
    pub name: Option<&'a str>,
}

impl<'a> Target<'a> {
    /// A file that exists keeps the colons in its name.
    pub fn parse(text: &'a OsStr) -> Self {
        let (whole, bytes) = (Path::new(text), text.as_bytes());
        let split = || {
            let colon = bytes.iter().rposition(|&byte| byte == b':')?;
            let name = str::from_utf8(&bytes[colon + 1..]).ok()?;
            let path = Path::new(OsStr::from_bytes(&bytes[..colon]));
            Some(Self { path, name: Some(name) })
        };
        let is_there = |target: &Self| target.path.exists() || target.builtin().is_some();
        match split() {
            Some(target) if !whole.exists() && is_there(&target) => target,
            _ => Self { path: whole, name: None },
        }
    }

    /// A file that is named as a built-in module is reached as `./ops`.
    pub fn builtin(&self) -> Option<&'static str> {
        BUILTINS.into_iter().find(|builtin| self.path.as_os_str() == *builtin)
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
    }

    pub fn is_model(&self) -> bool {
        self.has_extension("onnx")
    }

    pub fn module(&self, context: &Context) -> Result<Module> {
        let path = self.path.display();
        match self.builtin() {
            Some(builtin) => Ok(context.builtin(builtin)?),
            None if self.is_model() => Err(Failure::invalid(format!(
                "{path} is a model, and all models run on the module `onnx`"
            ))),
            None if self.path.join("Cargo.toml").exists() => Err(Failure::invalid(format!(
                "{path} is a crate; `tensorpen build {path}` makes its module"
            ))),
            None if matches!(self.path.try_exists(), Ok(false)) => Err(Failure::new(
                ErrorKind::NotFound,
                format!(
                    "{path}: there is no such file; a function is FILE.wasm:NAME, FILE.wat:NAME, \
                     FILE.onnx, ops:NAME or examples:NAME"
                ),
            )),
            None => Ok(context.register_file(self.path)?),
        }
    }

    /// A model's slots are the operators that it needs, so `given` fills them as it is loaded.
    pub fn function_with(&self, given: &Given, context: &Context) -> Result<Function> {
        if !self.is_model() {
            return self.function(context);
        }
        for (op, function) in &given.callees {
            context.register_op(op, &Target::parse(function.as_ref()).function(context)?)?;
        }
        self.function(context)
    }

    pub fn function(&self, context: &Context) -> Result<Function> {
        Ok(match self.name {
            None if self.is_model() => context.load(self.path)?,
            Some(name) if self.is_model() => {
                return Err(Failure::usage(format!(
                    "a model is one function; leave out `:{name}`"
                )));
            }
            Some(name) if self.builtin() == Some("ops") => context.op(name)?,
            Some(name) => self.module(context)?.function(name)?,
            None => self.module(context)?.only_function()?,
        })
    }
}
