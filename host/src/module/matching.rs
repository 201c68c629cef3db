//! Checks dtypes and shapes against a signature, before a call and after it.

use std::collections::{BTreeMap, btree_map::Entry};

use tensorpen_abi::signature::{DTypePattern, Dim, Param, ParamKind};

use crate::{DType, Tensor, text::listed};

/// What the names in one call's signature have come to stand for, and which value decided it.
#[derive(Default)]
pub struct Matcher<'a> {
    /// A short list, since there are few dtype variables.
    dtypes: Vec<(&'a str, DType, &'a str)>,
    sizes: BTreeMap<&'a str, (usize, &'a str)>,
    runs: BTreeMap<&'a str, (Box<[usize]>, &'a str)>,
}

impl<'a> Matcher<'a> {
    /// The error reads "`x` must be f32[n, d], but is f64[3]: ...".
    pub fn check(&mut self, param: &'a Param, dtype: DType, shape: &[usize]) -> Result<(), String> {
        self.check_dtype(param, dtype)
            .and_then(|()| self.check_shape(param, shape))
            .map_err(|why| mismatch(param, format_args!("{dtype}{shape:?}"), &why))
    }

    /// For a value whose shape is not known yet.
    pub fn check_dtype_alone(&mut self, param: &'a Param, dtype: DType) -> Result<(), String> {
        self.check_dtype(param, dtype).map_err(|why| mismatch(param, format_args!("{dtype}"), &why))
    }

    /// The dtype that a value must have, if that is settled.
    pub fn dtype_of(&self, param: &Param) -> Option<DType> {
        match &param.dtype {
            DTypePattern::Exact(dtype) => Some(*dtype),
            DTypePattern::Variable { name, .. } => {
                self.dtypes.iter().find(|(known, ..)| known == name).map(|&(_, dtype, _)| dtype)
            }
            _ => None,
        }
    }

    /// Also checks what only the elements can tell.
    pub fn check_tensor(&mut self, param: &'a Param, tensor: &Tensor) -> Result<(), String> {
        self.check(param, tensor.dtype(), tensor.shape())?;
        if param.kind == ParamKind::Text
            && let Err(error) = str::from_utf8(tensor.as_bytes())
        {
            return Err(format!("`{}` must be UTF-8 text, but holds an {error}", param.name));
        }
        Ok(())
    }

    fn check_dtype(&mut self, param: &'a Param, dtype: DType) -> Result<(), String> {
        match &param.dtype {
            DTypePattern::Variable { name, among, .. } => {
                match self.dtypes.iter().find(|(known, ..)| known == name) {
                    Some((_, first, _)) if *first == dtype => Ok(()),
                    Some((_, first, source)) => Err(format!("{name} is {first} in `{source}`")),
                    None if among.contains(&dtype) => {
                        self.dtypes.push((name, dtype, &param.name));
                        Ok(())
                    }
                    None => Err(format!("{name} is one of {}", listed(among))),
                }
            }
            pattern if pattern.admits(dtype) => Ok(()),
            pattern => Err(format!("convert it to {pattern}")),
        }
    }

    fn check_shape(&mut self, param: &'a Param, mut shape: &[usize]) -> Result<(), String> {
        let dims = param.shape.dims();
        let fixed = dims.iter().filter(|dim| !dim.is_run()).count();
        let has_run = fixed < dims.len();
        if shape.len() < fixed || (shape.len() > fixed && !has_run) {
            let least = if has_run { "at least " } else { "" };
            return Err(format!("its rank is {}, not {least}{fixed}", shape.len()));
        }
        let run = shape.len() - fixed;
        for dim in dims {
            let sizes;
            (sizes, shape) = shape.split_at(if dim.is_run() { run } else { 1 });
            match dim {
                Dim::Size(size) if *size != sizes[0] as u64 => {
                    return Err(format!("a dimension is {}, not {size}", sizes[0]));
                }
                Dim::Named(name) => {
                    let (size, source) = self.sizes.entry(name).or_insert((sizes[0], &param.name));
                    if *size != sizes[0] {
                        return Err(format!("{name} is {size} in `{source}`"));
                    }
                }
                Dim::NamedRun(name) => match self.runs.entry(name) {
                    Entry::Vacant(entry) => drop(entry.insert((sizes.into(), &param.name))),
                    Entry::Occupied(entry) if *entry.get().0 == *sizes => {}
                    Entry::Occupied(entry) => {
                        let (first, source) = entry.get();
                        return Err(format!("`{name}...` is {first:?} in `{source}`"));
                    }
                },
                _ => {}
            }
        }
        Ok(())
    }
}

fn mismatch(param: &Param, found: std::fmt::Arguments, why: &str) -> String {
    let declared = param.to_string();
    let expected = declared.split_once(": ").map_or("", |(_, expected)| expected);
    format!("`{}` must be {expected}, but is {found}: {why}", param.name)
}
