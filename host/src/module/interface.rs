//! A model's own signature, which stands in for that of the function that runs it.
//!
//! It is bound as an attribute, so it is hashed and shipped as any other binding is.

use tensorpen_abi::signature::{ParamKind, Signature, parse_interface};

use super::invalid_module;
use crate::{AttrValue, Error, Result};

/// The attribute of an init that holds the signature.
pub const INTERFACE: &str = "_interface";

/// `entry` gets all the parameters as the items of its one list.
pub fn read(entry: &Signature, value: &AttrValue) -> Result<Signature> {
    let is_list = |params: &[crate::signature::Param]| matches!(params, [only] if only.list && only.kind == ParamKind::Tensor);
    let (AttrValue::String(json), Some(init)) = (value, &entry.init) else {
        return Err(Error::invalid(format!("`{INTERFACE}` must be a string attribute of an init")));
    };
    if !(is_list(&entry.params) && is_list(&entry.results) && entry.attrs.is_empty()) {
        let message = format!("`{INTERFACE}` needs a function from a list of tensors to another");
        return Err(Error::invalid(message));
    }
    let refused = |cause| invalid_module(format!("the model's signature is refused: {cause}"));
    let signature = parse_interface(json).map_err(refused)?;
    let is_taken = |name: &&String| {
        init.params.iter().any(|param| param.name == **name)
            || init.attrs.iter().any(|attr| attr.name == **name)
    };
    match signature.params.iter().map(|param| &param.name).chain(&signature.callees).find(is_taken)
    {
        Some(name) => Err(refused(format!("the name `{name}` is reserved"))),
        None => Ok(signature),
    }
}
