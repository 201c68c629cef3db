//! A function of a module, with what was bound to it.

use std::{collections::BTreeMap, sync::Arc};

use tensorpen_abi::signature::{Attr, Param, ParamKind, Signature};

use super::{INTERFACE, Matcher, ModuleCode, interface};
use crate::{AttrValue, ContentHash, Error, ErrorKind, Result, tensor::Charged, text::listed};

/// Bound functions are walked and dropped by recursion, so their nesting is bounded.
const MAX_BINDING_DEPTH: usize = 64;

#[derive(Clone)]
pub enum Binding {
    /// One tensor, or those of a list parameter.
    Tensors(Vec<BoundTensor>),
    Attr(AttrValue),
    Function(Arc<Definition>),
    /// A model's operator that the context's fallback runs. It cannot travel.
    Fallback,
}

#[derive(Clone)]
pub struct BoundTensor {
    pub tensor: Charged,
    pub hash: ContentHash,
}

impl BoundTensor {
    pub fn new(tensor: Charged) -> Self {
        let shape: Vec<u8> =
            tensor.shape().iter().flat_map(|&d| (d as u64).to_le_bytes()).collect();
        let dtype = tensor.dtype().name().as_bytes();
        let hash = ContentHash::of_parts([b"tensor", dtype, &shape, tensor.as_bytes()]);
        Self { tensor, hash }
    }
}

#[derive(Clone)]
pub struct Definition {
    pub module: Arc<ModuleCode>,
    /// The function's place among the module's signatures.
    pub index: usize,
    pub name: Arc<str>,
    /// The same for the same module, name and bindings, in whatever order they were bound.
    pub hash: ContentHash,
    /// Functions with equal keys may run in each other's instances.
    pub instance_key: ContentHash,
    /// A model's own signature.
    interface: Option<Arc<Signature>>,
    bindings: BTreeMap<String, (Binding, ContentHash)>,
    depth: usize,
}

impl Definition {
    pub fn new(module: &Arc<ModuleCode>, name: &str) -> Result<Self> {
        let Some(index) = module.position(name) else {
            let known = module.function_names();
            let message = format!("the module has no function `{name}`; it has: {known}");
            return Err(Error::new(ErrorKind::NotFound, message));
        };
        let (hash, bindings) = (module.hash, BTreeMap::new());
        let (module, name) = (module.clone(), name.into());
        let (instance_key, interface) = (hash, None);
        Ok(Self { module, index, name, hash, instance_key, interface, bindings, depth: 0 }
            .rehashed())
    }

    /// What callers see.
    pub fn signature(&self) -> &Arc<Signature> {
        self.interface.as_ref().unwrap_or(self.entry())
    }

    /// Whether the guest gets all its arguments as one list.
    pub fn is_model(&self) -> bool {
        self.interface.is_some()
    }

    /// What the module declares.
    pub fn entry(&self) -> &Arc<Signature> {
        &self.module.signatures[self.index]
    }

    pub fn binding(&self, name: &str) -> Option<&Binding> {
        self.bindings.get(name).map(|(binding, _)| binding)
    }

    pub fn bindings(&self) -> impl Iterator<Item = (&str, &Binding)> {
        self.bindings.iter().map(|(name, (binding, _))| (name.as_str(), binding))
    }

    /// The function's own signature, then its init's.
    fn signatures(&self) -> impl Iterator<Item = &Signature> {
        [&**self.signature()].into_iter().chain(self.entry().init.as_deref())
    }

    fn params(&self) -> impl Iterator<Item = &Param> {
        let bindable = |param: &&Param| !matches!(param.kind, ParamKind::Variable(_));
        self.signatures().flat_map(|signature| &signature.params).filter(bindable)
    }

    fn attrs(&self) -> impl Iterator<Item = &Attr> {
        self.signatures().flat_map(|signature| &signature.attrs)
    }

    /// Binding a list parameter again appends to it.
    pub fn bind_tensors(&self, name: &str, added: Vec<BoundTensor>) -> Result<Self> {
        let params: Vec<&Param> = self.params().filter(|param| param.name == name).collect();
        if params.is_empty() {
            return Err(self.unknown("tensor parameter", name, self.params().map(|p| &p.name)));
        }
        let is_list = params.iter().all(|param| param.list);
        let mut tensors = match self.binding(name) {
            Some(Binding::Tensors(earlier)) if is_list => earlier.clone(),
            _ => self.check_unbound(name).map(|()| Vec::new())?,
        };
        if added.is_empty() || (added.len() > 1 && !is_list) {
            return Err(Error::invalid(format!("`{name}` cannot take {} tensors", added.len())));
        }
        for BoundTensor { tensor, .. } in &added {
            for param in &params {
                Matcher::default().check_tensor(param, tensor).map_err(Error::invalid)?;
            }
            tensor.storage().expect_reuse();
        }
        tensors.extend(added);
        let hashes = tensors.iter().map(|bound| &bound.hash.as_bytes()[..]);
        let hash = ContentHash::of_parts([&b"tensors"[..]].into_iter().chain(hashes));
        Ok(self.with(name, Binding::Tensors(tensors), hash))
    }

    pub fn bind_attr(&self, name: &str, mut value: AttrValue) -> Result<Self> {
        self.check_unbound(name)?;
        if !self.attrs().any(|attr| attr.name == name) {
            return Err(self.unknown("attribute", name, self.attrs().map(|attr| &attr.name)));
        }
        for attr in self.attrs().filter(|attr| attr.name == name) {
            value = Self::coerce(attr, value)?;
        }
        let mut bytes = Vec::new();
        value.encode(&mut bytes);
        let hash = ContentHash::of_parts([b"attr", value.ty().name().as_bytes(), &bytes]);
        if name != INTERFACE {
            return Ok(self.with(name, Binding::Attr(value), hash));
        }
        // What was bound earlier was checked against other parameters.
        if !self.bindings.is_empty() {
            return Err(Error::invalid(format!("`{name}` must be bound first")));
        }
        let signature = Arc::new(interface::read(self.entry(), &value)?);
        let bound = self.with(name, Binding::Attr(value), hash);
        Ok(Self { name: signature.name.as_str().into(), interface: Some(signature), ..bound })
    }

    pub fn bind_fallback(&self, name: &str) -> Self {
        self.with(name, Binding::Fallback, ContentHash::of(b"fallback"))
    }

    pub fn bind_function(&self, name: &str, callee: Arc<Self>) -> Result<Self> {
        self.check_unbound(name)?;
        let callees = &self.signature().callees;
        if !callees.iter().any(|slot| slot == name) {
            return Err(self.unknown("callee", name, callees));
        }
        if callee.depth >= MAX_BINDING_DEPTH {
            return Err(Error::invalid(format!(
                "bound functions nest at most {MAX_BINDING_DEPTH} deep, and `{name}` is that deep \
                 already; bind them side by side, to one caller"
            )));
        }
        let depth = self.depth.max(callee.depth + 1);
        let hash = ContentHash::of_parts([&b"function"[..], callee.hash.as_bytes()]);
        Ok(Self { depth, ..self.with(name, Binding::Function(callee), hash) })
    }

    pub fn coerce(attr: &Attr, value: AttrValue) -> Result<AttrValue> {
        value.coerce(attr.ty).map_err(|value| {
            let (name, ty, found, value) = (&attr.name, attr.ty, value.ty(), value.to_string());
            Error::invalid(format!("attribute `{name}` must be {ty}, but is {found} {value:.100}"))
        })
    }

    /// The function in a declared slot: the bound one, else the module's own of that name.
    pub fn callee(self: &Arc<Self>, slot: &str) -> Result<Arc<Self>> {
        let callees = &self.signature().callees;
        match self.binding(slot) {
            _ if !callees.iter().any(|declared| declared == slot) => {
                let (caller, known) = (&self.name, listed(callees));
                Err(Error::misuse(format!(
                    "`{caller}` declares no callee `{slot}`; it declares: {known}"
                )))
            }
            Some(Binding::Function(callee)) => Ok(callee.clone()),
            _ if self.is_model() => Err(Error::misuse(format!("no function is bound to `{slot}`"))),
            _ if *slot == *self.name => Ok(self.clone()),
            _ => Self::new(&self.module, slot).map(Arc::new),
        }
    }

    /// Refuses a function that cannot run until more is bound to it.
    pub fn check_complete(&self) -> Result<()> {
        let unbound = |name: &&String| !self.bindings.contains_key(*name);
        let mut slots = self.signature().callees.iter().filter(unbound);
        if let Some(slot) = slots.find(|slot| self.module.position(slot).is_none()) {
            let known = self.module.function_names();
            let message = format!(
                "callee `{slot}` is not in the module, which has {known}: bind a function to it"
            );
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        let Some(init) = &self.entry().init else { return Ok(()) };
        let params = init.params.iter().filter(|p| !p.optional && !p.list).map(|p| &p.name);
        let attrs =
            init.attrs.iter().filter(|a| !a.optional && a.default.is_none()).map(|a| &a.name);
        match params.chain(attrs).find(unbound) {
            Some(name) => Err(Error::invalid(format!(
                "`{name}` is for the function's init, so bind it first"
            ))),
            None => Ok(()),
        }
    }

    fn check_unbound(&self, name: &str) -> Result<()> {
        match self.binding(name) {
            Some(_) => Err(Error::invalid(format!("`{name}` is bound already"))),
            None => Ok(()),
        }
    }

    fn unknown<'a>(
        &self,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a String>,
    ) -> Error {
        let (function, known) = (&self.name, listed(known));
        Error::invalid(format!("`{function}` has no {what} `{name}` to bind; it has: {known}"))
    }

    fn with(&self, name: &str, binding: Binding, hash: ContentHash) -> Self {
        let mut bound = self.clone();
        bound.bindings.insert(name.to_owned(), (binding, hash));
        bound.rehashed()
    }

    fn rehashed(mut self) -> Self {
        let name = self.entry().name.as_bytes();
        let head = [&b"tensorpen function 1"[..], self.module.hash.as_bytes(), name];
        let bound =
            self.bindings.iter().flat_map(|(name, (_, hash))| [name.as_bytes(), hash.as_bytes()]);
        self.hash = ContentHash::of_parts(head.into_iter().chain(bound));
        // What one binding leaves in an instance's memory must not show to another.
        let has_state = self.entry().init.is_some()
            || self.bindings().any(|(_, binding)| !matches!(binding, Binding::Attr(_)));
        self.instance_key = if has_state { self.hash } else { self.module.hash };
        self
    }
}
