//! The attribute macros of `tensorpen-guest`, which documents them. They record a function's
//! signature and generate calls to ordinary SDK code.
//!
//! **This crate is internal to tensorpen.** Use the macros through `tensorpen-guest`.

/// Returns a compile error that points at these tokens.
macro_rules! bail {
    ($at:expr, $($message:tt)*) => {
        return Err(syn::Error::new_spanned($at, format!($($message)*)))
    };
}

mod attrs;
mod entry;
mod glue;
mod options;
mod signature;
mod syntax;
mod types;

use proc_macro::TokenStream;
use quote::quote;
use syn::{FnArg, ItemFn, parse_macro_input, parse_quote};

use entry::{Entry, Role};

#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Role::Function, options, item)
}

#[proc_macro_attribute]
pub fn init(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Role::Init, options, item)
}

fn expand(role: Role, options: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as ItemFn);
    let generate = || {
        let entry = Entry::new(role, syn::parse(options)?, &item)?;
        Ok(glue::generate(&entry, &signature::to_json(&entry)?))
    };
    let glue = generate().unwrap_or_else(syn::Error::into_compile_error);
    // The function stays even after an error, so that its callers add no errors of their own.
    let item = plain_function(item);
    quote!(#item #glue).into()
}

fn plain_function(mut item: ItemFn) -> ItemFn {
    for input in &mut item.sig.inputs {
        if let FnArg::Typed(input) = input {
            input.attrs.retain(|attr| !attr.path().is_ident("attr"));
        }
    }
    // The names and their number are the public signature, and ONNX's have capitals.
    item.attrs.insert(0, parse_quote!(#[allow(non_snake_case, clippy::too_many_arguments)]));
    // A glob import cannot shadow std's macros, which print nothing on this target.
    let statements = std::mem::take(&mut item.block.stmts);
    item.block.stmts = parse_quote! {
        #[allow(unused_imports)]
        use ::tensorpen_guest::{dbg, eprint, eprintln, print, println};
        // A block of their own, so that they may import the same names.
        { #(#statements)* }
    };
    item
}
