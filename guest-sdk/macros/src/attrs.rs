//! Parameters marked `#[attr]`: their types and defaults.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use serde_json::Value as Json;
use syn::{Attribute, Expr, Lit, Meta, Result, Type, UnOp};
use tensorpen_abi::AttrType;

use crate::syntax::{bare_expr, borrowed, simple_name, slice_item, wrapped};
use crate::types::Pass;

pub struct Attr {
    pub name: String,
    pub ty: AttrType,
    pub default: Option<Json>,
    pub optional: bool,
    pub pass: Pass,
    /// The type that owns the value.
    pub owner: TokenStream,
}

/// An attribute's value, or an item of its list.
#[derive(Clone, Copy)]
enum Scalar {
    Int { min: i64, max: i64 },
    Float,
    Bool,
    String,
}

struct Layout {
    scalar: Scalar,
    list: bool,
    pass: Pass,
    owner: TokenStream,
}

impl Attr {
    pub fn new(name: String, marker: &Attribute, ty: &Type) -> Result<Attr> {
        let optional = wrapped("Option", ty);
        let Some(Layout { scalar, list, pass, owner }) = layout(optional.unwrap_or(ty)) else {
            bail!(
                ty,
                "an attribute is an integer, a float, a `bool` or a string, a `Vec` or slice of \
                 those, or an `Option` of any of these"
            );
        };
        let default = match default_expr(marker)? {
            Some(expr) if optional.is_some() => {
                bail!(expr, "with a default it always has a value: remove it, or the `Option`")
            }
            Some(expr) if list => Some(list_value(&expr, scalar)?),
            Some(expr) => Some(value(&expr, scalar)?),
            None => None,
        };
        let types = match scalar {
            Scalar::Int { .. } => [AttrType::Int, AttrType::Ints],
            Scalar::Float => [AttrType::Float, AttrType::Floats],
            Scalar::Bool => [AttrType::Bool, AttrType::Bools],
            Scalar::String => [AttrType::String, AttrType::Strings],
        };
        let ty = types[usize::from(list)];
        Ok(Attr { name, ty, default, optional: optional.is_some(), pass, owner })
    }
}

pub fn is_attr_type(ty: &Type) -> bool {
    layout(wrapped("Option", ty).unwrap_or(ty)).is_some()
}

fn layout(ty: &Type) -> Option<Layout> {
    let (item, list, pass, owner) = if let Some(item) = slice_item(ty) {
        (simple_name(item)?, true, Pass::Deref, quote!(::std::vec::Vec<#item>))
    } else if let Some(item) = wrapped("Vec", ty) {
        (simple_name(item)?, true, Pass::Move, ty.to_token_stream())
    } else if borrowed(ty).and_then(simple_name).is_some_and(|name| name == "str") {
        ("String".to_owned(), false, Pass::Deref, quote!(::std::string::String))
    } else {
        (simple_name(ty)?, false, Pass::Move, ty.to_token_stream())
    };
    Some(Layout { scalar: scalar(&item)?, list, pass, owner })
}

fn scalar(type_name: &str) -> Option<Scalar> {
    let signed = |bits: u32| Scalar::Int { min: -1 << (bits - 1), max: i64::MAX >> (64 - bits) };
    let unsigned = |bits: u32| Scalar::Int { min: 0, max: i64::MAX >> (63 - bits) };
    Some(match type_name {
        "i8" => signed(8),
        "i16" => signed(16),
        "i32" | "isize" => signed(32),
        "i64" => signed(64),
        "u8" => unsigned(8),
        "u16" => unsigned(16),
        "u32" | "usize" => unsigned(32),
        // Attributes travel as i64.
        "u64" => unsigned(63),
        "f32" | "f64" => Scalar::Float,
        "bool" => Scalar::Bool,
        "String" => Scalar::String,
        _ => return None,
    })
}

fn default_expr(marker: &Attribute) -> Result<Option<Expr>> {
    let mut default = None;
    if !matches!(marker.meta, Meta::Path(_)) {
        marker.parse_nested_meta(|option| {
            if !option.path.is_ident("default") || default.is_some() {
                bail!(option.path, "expected `#[attr]` or `#[attr(default = VALUE)]`");
            }
            default = Some(option.value()?.parse()?);
            Ok(())
        })?;
    }
    Ok(default)
}

fn list_value(expr: &Expr, scalar: Scalar) -> Result<Json> {
    let Expr::Array(list) = bare_expr(expr) else { bail!(expr, "expected a list in brackets") };
    list.elems.iter().map(|item| value(item, scalar)).collect()
}

fn value(expr: &Expr, scalar: Scalar) -> Result<Json> {
    let literal = match bare_expr(expr) {
        Expr::Lit(literal) => Some(&literal.lit),
        _ => None,
    };
    match (scalar, literal) {
        (Scalar::Int { min, max }, _) => match int(expr).map(i64::try_from) {
            Some(Ok(int)) if (min..=max).contains(&int) => Ok(int.into()),
            _ => bail!(expr, "expected an integer literal from {min} to {max}"),
        },
        (Scalar::Float, _) => match float(expr) {
            Some(float) if float.is_finite() => Ok(float.into()),
            Some(float) => Ok(float.to_string().to_lowercase().into()),
            None => bail!(expr, "expected a number, or a constant such as `f32::INFINITY`"),
        },
        (Scalar::Bool, Some(Lit::Bool(flag))) => Ok(flag.value.into()),
        (Scalar::Bool, _) => bail!(expr, "expected `true` or `false`"),
        (Scalar::String, Some(Lit::Str(text))) => Ok(text.value().into()),
        (Scalar::String, _) => bail!(expr, "expected a string literal"),
    }
}

fn int(expr: &Expr) -> Option<i128> {
    match bare_expr(expr) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(int) => int.base10_parse().ok(),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => int(&unary.expr).map(|int| -int),
        expr => {
            let (type_name, constant) = constant(expr)?;
            match (scalar(&type_name)?, constant.as_str()) {
                (Scalar::Int { min, .. }, "MIN") => Some(min.into()),
                (Scalar::Int { max, .. }, "MAX") if type_name != "u64" => Some(max.into()),
                _ => None,
            }
        }
    }
}

fn float(expr: &Expr) -> Option<f64> {
    match bare_expr(expr) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(int) => int.base10_parse().ok(),
            Lit::Float(float) => float.base10_parse().ok(),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => float(&unary.expr).map(|x| -x),
        expr => {
            let (type_name, constant) = constant(expr)?;
            let (max, epsilon) = match type_name.as_str() {
                "f32" => (f32::MAX.into(), f32::EPSILON.into()),
                "f64" => (f64::MAX, f64::EPSILON),
                _ => return None,
            };
            match constant.as_str() {
                "INFINITY" => Some(f64::INFINITY),
                "NEG_INFINITY" => Some(f64::NEG_INFINITY),
                "NAN" => Some(f64::NAN),
                "MAX" => Some(max),
                "MIN" => Some(-max),
                "EPSILON" => Some(epsilon),
                _ => None,
            }
        }
    }
}

/// The two names in `f32::MAX`.
fn constant(expr: &Expr) -> Option<(String, String)> {
    let Expr::Path(path) = expr else { return None };
    let mut names = path.path.segments.iter().rev().map(|segment| segment.ident.to_string());
    let constant = names.next()?;
    Some((names.next()?, constant))
}
