//! What the tests of the SDK, the examples and the C guest share.
#![allow(dead_code)]

use std::process::Command;

use tensorpen::{Call, Context, ContextBuilder, Element, Error, ErrorKind, Module, Tensor};
use tensorpen_tests::{cache_dir, guest, guest_toolchain_path, repo_root, target_dir};

pub fn builder() -> ContextBuilder {
    Context::builder().cache_dir(cache_dir()).threads(2)
}

/// A module, and the context that must outlive its calls.
pub struct Loaded {
    pub module: Module,
    pub context: Context,
}

impl Loaded {
    pub fn new(builder: ContextBuilder, crate_name: &str) -> Self {
        let context = builder.build().unwrap();
        Self { module: context.register_file(guest(crate_name)).unwrap(), context }
    }

    #[track_caller]
    pub fn call(&self, function: &str) -> Call {
        self.module.function(function).unwrap().call()
    }
}

/// Ends a call in the way that a test expects.
pub trait Finish {
    fn all(self) -> Vec<Tensor>;
    fn one(self) -> Tensor;
    fn text(self) -> String;
    fn log(self) -> String;
    fn fails(self, kind: ErrorKind, cause: &str) -> Error;
}

impl Finish for Call {
    #[track_caller]
    fn all(self) -> Vec<Tensor> {
        let handles = self.run().unwrap().into_vec().unwrap();
        handles.iter().map(|handle| handle.fetch().unwrap()).collect()
    }

    #[track_caller]
    fn one(self) -> Tensor {
        self.run().unwrap().into_one().unwrap().fetch().unwrap()
    }

    #[track_caller]
    fn text(self) -> String {
        String::from_utf8(self.one().as_bytes().to_vec()).unwrap()
    }

    #[track_caller]
    fn log(self) -> String {
        self.run().unwrap().record().usage.log
    }

    #[track_caller]
    fn fails(self, kind: ErrorKind, cause: &str) -> Error {
        let error = self.run().unwrap_err();
        assert!(error.kind() == kind && error.message().contains(cause), "{error}");
        error
    }
}

pub fn tensor<T: Element>(shape: &[usize], elements: &[T]) -> Tensor {
    Tensor::from_slice(shape, elements).unwrap()
}

pub fn vector<T: Element>(elements: &[T]) -> Tensor {
    tensor(&[elements.len()], elements)
}

pub fn scalar<T: Element>(element: T) -> Tensor {
    tensor(&[], &[element])
}

pub fn text(text: &str) -> Tensor {
    vector(text.as_bytes())
}

/// Cargo, set to build one guest crate beside the others.
pub fn cargo(subcommand: &str, crate_name: &str) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(repo_root()).env("PATH", guest_toolchain_path());
    command.env("CARGO_TARGET_DIR", target_dir().join("guests"));
    command.args([subcommand, "-p", crate_name]);
    command.args(["--target", "wasm32-unknown-unknown", "--profile", "guest"]);
    command
}
