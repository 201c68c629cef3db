//! Which Rust types stand for which parameters and results.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Ident, Result, Type};
use tensorpen_abi::DType;
use tensorpen_abi::signature::{Access, ParamKind};

use crate::attrs::is_attr_type;
use crate::options::no_dtype;
use crate::syntax::{borrowed, named_type, simple_name, slice_item, wrapped};

/// How many values a parameter or a result holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    One,
    Optional,
    List,
}

/// How the glue hands what it owns to the function.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    Move,
    Borrow,
    /// As a slice or a `str`.
    Deref,
}

/// A parameter or a result.
pub struct Value {
    pub name: String,
    pub kind: ParamKind,
    /// A dtype or a dtype variable.
    pub dtype: Option<String>,
    pub shape: Option<String>,
    pub device: Option<String>,
    pub count: Count,
    pub pass: Pass,
    /// The type that owns one value.
    pub owner: TokenStream,
}

impl Value {
    pub fn new(name: String, ty: &Type, generics: &[Ident]) -> Result<Value> {
        let is_byte = |item: &Type| simple_name(item).is_some_and(|name| name == "u8");
        let list_item = wrapped("Vec", ty).or(slice_item(ty)).filter(|item| !is_byte(item));
        let (count, one) = match (wrapped("Option", ty), list_item) {
            (Some(item), _) => (Count::Optional, item),
            (_, Some(item)) => (Count::List, item),
            _ => (Count::One, ty),
        };
        let target = borrowed(one).unwrap_or(one);
        let mut pass = if borrowed(one).is_some() { Pass::Borrow } else { Pass::Move };
        if count == Count::List && pass != Pass::Move {
            bail!(one, "a list owns its items, as in `Vec<Tensor<f32>>` or `&[String]`");
        }
        let mut owner = target.to_token_stream();
        let typed = |kind, element| Ok::<_, syn::Error>((kind, Some(dtype(element, generics)?)));
        let (type_name, argument) = named_type(target).unwrap_or_default();
        let (kind, dtype) = match (type_name.as_str(), argument) {
            ("Tensor" | "HostTensor", Some(element)) => typed(ParamKind::Tensor, element)?,
            ("AnyTensor" | "AnyHostTensor", None) => (ParamKind::Tensor, None),
            ("Variable", Some(element)) => typed(ParamKind::Variable(Access::Read), element)?,
            ("AccumulateVariable", Some(element)) => {
                typed(ParamKind::Variable(Access::Accumulate), element)?
            }
            ("MutVariable", Some(element)) => typed(ParamKind::Variable(Access::Mut), element)?,
            ("String", None) => (ParamKind::Text, None),
            ("Vec", Some(item)) if is_byte(item) => (ParamKind::Bytes, None),
            ("str", None) => {
                (pass, owner) = (Pass::Deref, quote!(::std::string::String));
                (ParamKind::Text, None)
            }
            _ if slice_item(one).is_some_and(is_byte) => {
                (pass, owner) = (Pass::Deref, quote!(::tensorpen_guest::__private::Bytes));
                (ParamKind::Bytes, None)
            }
            _ if is_attr_type(ty) => bail!(
                ty,
                "this is no tensor: use `Tensor<T>`, or mark a parameter `#[attr]` if it is a setting"
            ),
            _ => bail!(
                one,
                "expected `Tensor<T>`, `AnyTensor`, `HostTensor<T>`, `AnyHostTensor`, a variable, \
                 bytes or text, written without an alias"
            ),
        };
        if count == Count::List && slice_item(ty).is_some() {
            pass = Pass::Deref;
        }
        Ok(Value { name, kind, dtype, shape: None, device: None, count, pass, owner })
    }
}

fn dtype(element: &Type, generics: &[Ident]) -> Result<String> {
    let name = simple_name(element).unwrap_or_else(|| element.to_token_stream().to_string());
    if DType::from_name(&name).is_none() && !generics.iter().any(|generic| *generic == name) {
        bail!(element, "{}", no_dtype(&name));
    }
    Ok(name)
}
