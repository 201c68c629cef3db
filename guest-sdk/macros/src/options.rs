//! What stands in the brackets of `#[function(...)]`.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, MetaNameValue, Path, Result, Token};
use tensorpen_abi::DType;
use tensorpen_abi::signature::{is_dtype_variable, is_name};

use crate::syntax::{bare_expr, split_list, text};

#[derive(Default)]
pub struct Options {
    pub name: Option<Text>,
    pub shapes: Option<Text>,
    pub dtypes: Option<Text>,
    pub results: Option<Text>,
    pub result_devices: Option<Text>,
    pub callees: Option<Text>,
    pub init: Option<Path>,
    /// From `T = [f32, f64]`.
    pub dtype_lists: Vec<(Ident, Vec<DType>)>,
}

/// A string, and the tokens to blame for it.
pub struct Text {
    pub value: String,
    pub at: Expr,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Options::default();
        let mut seen = Vec::new();
        for option in Punctuated::<MetaNameValue, Token![,]>::parse_terminated(input)? {
            let key = option.path.require_ident()?.clone();
            if seen.contains(&key) {
                bail!(&key, "`{key}` is given twice");
            }
            options.set(&key, option.value)?;
            seen.push(key);
        }
        Ok(options)
    }
}

impl Options {
    fn set(&mut self, key: &Ident, value: Expr) -> Result<()> {
        let string = || text(&value).map(|text| Some(Text { value: text, at: value.clone() }));
        match key.to_string().as_str() {
            "name" => self.name = string()?,
            "shapes" => self.shapes = string()?,
            "dtypes" => self.dtypes = string()?,
            "results" => self.results = string()?,
            "result_devices" => self.result_devices = string()?,
            "callees" => self.callees = string()?,
            "init" => match bare_expr(&value) {
                Expr::Path(path) => self.init = Some(path.path.clone()),
                _ => bail!(value, "expected an `#[init]` function's name, without quotes"),
            },
            name if is_dtype_variable(name) => {
                self.dtype_lists.push((key.clone(), dtype_list(&value)?));
            }
            _ => bail!(
                key,
                "unknown option `{key}`: there are `shapes`, `dtypes`, `results`, \
                 `result_devices`, `callees`, `init`, `name`, and lists such as `T = [f32, f64]`"
            ),
        }
        Ok(())
    }
}

/// The sentence for a name that should have been a dtype's.
pub fn no_dtype(name: &str) -> String {
    let all: Vec<&str> = DType::ALL.iter().map(|dtype| dtype.name()).collect();
    format!("`{name}` is not a dtype: there are {}", all.join(", "))
}

fn dtype_list(value: &Expr) -> Result<Vec<DType>> {
    let list = match bare_expr(value) {
        Expr::Array(list) if !list.elems.is_empty() => list,
        _ => bail!(value, "expected a list of dtypes, as in `[f32, f64]`"),
    };
    let mut dtypes = Vec::new();
    for item in &list.elems {
        let name = text(item)?;
        match DType::from_name(&name) {
            None => bail!(item, "{}", no_dtype(&name)),
            Some(dtype) if dtypes.contains(&dtype) => bail!(item, "`{name}` is listed twice"),
            Some(dtype) => dtypes.push(dtype),
        }
    }
    Ok(dtypes)
}

impl Text {
    /// The names in `"a, b"`.
    pub fn names(&self) -> Result<Vec<String>> {
        let names = split_list(&self.value);
        for (index, name) in names.iter().enumerate() {
            if !is_name(name) {
                bail!(&self.at, "{name:?} is not a name: use letters, digits and `_`");
            }
            if names[..index].contains(name) {
                bail!(&self.at, "`{name}` is listed twice");
            }
        }
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    /// The items of `"a, b -> c"`: one for each parameter, then one for each result. A side that
    /// is left empty gives `None`s.
    pub fn items(&self, params: usize, results: usize) -> Result<Vec<Option<&str>>> {
        let (left, right) = self.value.split_once("->").unwrap_or((&self.value, ""));
        let mut all = Vec::new();
        for (side, count, noun) in [(left, params, "parameters"), (right, results, "results")] {
            let items = split_list(side);
            if !items.is_empty() && items.len() != count {
                bail!(
                    &self.at,
                    "this describes {} of the function's {noun}, but there are {count}, \
                     not counting attributes",
                    items.len()
                );
            }
            all.extend((0..count).map(|index| items.get(index).copied()));
        }
        Ok(all)
    }
}
