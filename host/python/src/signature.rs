//! Signatures as the fields of the classes in `tensorpen._signature`.

use pyo3::{prelude::*, types::PyTuple};
use tensorpen::{
    DType,
    internal::printable,
    signature::{self as declared, DTypePattern, ParamKind},
};

use crate::{attrs, errors::word};

#[derive(IntoPyObject)]
pub struct Signature<'py> {
    name: String,
    doc: String,
    params: Vec<Param<'py>>,
    attrs: Vec<Attr>,
    results: Vec<Param<'py>>,
    callees: Vec<String>,
    init: Option<Bound<'py, PyAny>>,
    _text: String,
}

#[derive(IntoPyObject)]
struct Param<'py> {
    name: String,
    kind: String,
    access: Option<String>,
    dtypes: Bound<'py, PyTuple>,
    dtype_variable: Option<String>,
    shape: String,
    optional: bool,
    is_list: bool,
    device: Option<String>,
    _text: String,
}

#[derive(IntoPyObject)]
struct Attr {
    name: String,
    r#type: &'static str,
    default: Option<Py<PyAny>>,
    optional: bool,
}

pub fn describe<'py>(py: Python<'py>, signature: &declared::Signature) -> PyResult<Signature<'py>> {
    let params = |params: &[declared::Param]| -> PyResult<_> {
        params.iter().map(|param| describe_param(py, param)).collect()
    };
    let attr = |attr: &declared::Attr| {
        let default = attr.default.as_ref().map(|value| attrs::to_python(py, value)).transpose()?;
        let (name, optional) = (attr.name.clone(), attr.optional);
        Ok(Attr { name, r#type: attr.ty.name(), default, optional })
    };
    let init = |init| describe(py, init)?.into_pyobject(py).map(Bound::into_any);
    Ok(Signature {
        name: signature.name.clone(),
        doc: printable(&signature.doc).into_owned(),
        params: params(&signature.params)?,
        attrs: signature.attrs.iter().map(attr).collect::<PyResult<_>>()?,
        results: params(&signature.results)?,
        callees: signature.callees.clone(),
        init: signature.init.as_deref().map(init).transpose()?,
        _text: printable(&signature.to_string()).into_owned(),
    })
}

fn describe_param<'py>(py: Python<'py>, param: &declared::Param) -> PyResult<Param<'py>> {
    let admitted = DType::ALL.iter().filter(|&&dtype| param.dtype.admits(dtype));
    let (kind, access) = match param.kind {
        ParamKind::Variable(access) => ("variable".to_owned(), Some(word(access))),
        kind => (word(kind), None),
    };
    Ok(Param {
        name: param.name.clone(),
        kind,
        access,
        dtypes: PyTuple::new(py, admitted.map(|dtype| dtype.name()).collect::<Vec<_>>())?,
        dtype_variable: match &param.dtype {
            DTypePattern::Variable { name, .. } => Some(name.clone()),
            _ => None,
        },
        shape: param.shape.to_string(),
        optional: param.optional,
        is_list: param.list,
        device: param.device.clone(),
        _text: param.to_string(),
    })
}
