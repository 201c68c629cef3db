//! Looks into types and expressions, through the invisible groups that `macro_rules!` leaves.

use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, GenericArgument, Lit, PathArguments, Result, Token, Type};

pub fn bare_type(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare_type(&group.elem),
        Type::Paren(paren) => bare_type(&paren.elem),
        ty => ty,
    }
}

pub fn bare_expr(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare_expr(&group.expr),
        Expr::Paren(paren) => bare_expr(&paren.expr),
        expr => expr,
    }
}

/// The last name of a path type and its first type argument: `("Vec", u8)` for `std::Vec<u8>`.
pub fn named_type(ty: &Type) -> Option<(String, Option<&Type>)> {
    let Type::Path(path) = bare_type(ty) else { return None };
    let last = path.path.segments.last()?;
    let argument = match &last.arguments {
        PathArguments::AngleBracketed(list) => list.args.iter().find_map(|item| match item {
            GenericArgument::Type(ty) => Some(bare_type(ty)),
            _ => None,
        }),
        _ => None,
    };
    Some((last.ident.to_string(), argument))
}

/// The name of a type that has no arguments, such as `f32`.
pub fn simple_name(ty: &Type) -> Option<String> {
    named_type(ty).and_then(|(name, argument)| argument.is_none().then_some(name))
}

/// The `T` of `wrapper<T>`.
pub fn wrapped<'a>(wrapper: &str, ty: &'a Type) -> Option<&'a Type> {
    named_type(ty).and_then(|(name, argument)| argument.filter(|_| name == wrapper))
}

/// The `T` of `&T`.
pub fn borrowed(ty: &Type) -> Option<&Type> {
    match bare_type(ty) {
        Type::Reference(reference) if reference.mutability.is_none() => {
            Some(bare_type(&reference.elem))
        }
        _ => None,
    }
}

/// The `T` of `&[T]`.
pub fn slice_item(ty: &Type) -> Option<&Type> {
    match borrowed(ty)? {
        Type::Slice(slice) => Some(bare_type(&slice.elem)),
        _ => None,
    }
}

/// The text of a string literal, a name, or a `concat!` or `stringify!` of such.
pub fn text(expr: &Expr) -> Result<String> {
    match bare_expr(expr) {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Ok(text.value()),
        Expr::Path(path) => Ok(path.path.require_ident()?.unraw().to_string()),
        Expr::Macro(call) if call.mac.path.is_ident("stringify") => Ok(call.mac.tokens.to_string()),
        Expr::Macro(call) if call.mac.path.is_ident("concat") => {
            let parts = call.mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
            parts?.iter().map(text).collect()
        }
        _ => bail!(expr, "expected a string"),
    }
}

/// The items of a list with commas. Commas in brackets belong to their item.
pub fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |char| {
        depth += i32::from(char == '[') - i32::from(char == ']');
        char == ',' && depth == 0
    };
    let mut items: Vec<&str> = list.split(is_separator).map(str::trim).collect();
    items.pop_if(|last| last.is_empty());
    items
}
