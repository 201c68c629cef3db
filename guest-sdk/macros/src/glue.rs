//! Generates the export that fetches a function's arguments, calls it and hands over its results.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Type};
use tensorpen_abi::{DType, FUNCTION_EXPORT_PREFIX};

use crate::entry::{Entry, Input, Role};
use crate::signature::init_name;
use crate::types::{Count, Pass};

pub fn generate(entry: &Entry, signature: &str) -> TokenStream {
    let name = &entry.name;
    let export = format!("{FUNCTION_EXPORT_PREFIX}{name}");
    let (len, signature) = (signature.len(), Literal::byte_string(signature.as_bytes()));
    let (generics, _, bounds) = entry.item.sig.generics.split_for_impl();
    let (body, dispatch) = (body(entry), dispatch(entry, &[]));
    let state = (entry.role == Role::Init).then(|| state_type(entry));
    quote! {
        #state
        const _: () = {
            use ::tensorpen_guest::__private;
            fn __tensorpen_call #generics () -> ::tensorpen_guest::Result<()> #bounds { #body }
            fn __tensorpen_dispatch() -> ::tensorpen_guest::Result<()> { #dispatch }
            ::tensorpen_guest::__export!(#name, #export, #len, #signature, __tensorpen_dispatch);
        };
    }
}

/// Chooses the generic parameters that follow those in `chosen`, one `match` for each.
fn dispatch(entry: &Entry, chosen: &[TokenStream]) -> TokenStream {
    let Some(generic) = entry.generics.get(chosen.len()) else {
        return quote!(__tensorpen_call::<#(#chosen),*>());
    };
    let arms = entry.dtypes_of(generic).iter().enumerate().map(|(index, &dtype)| {
        let name = Ident::new(dtype.name(), generic.span());
        let ty = match dtype {
            DType::F16 | DType::BF16 => quote_spanned!(generic.span()=> ::tensorpen_guest::#name),
            _ => quote!(#name),
        };
        let call = dispatch(entry, &[chosen, &[ty]].concat());
        let code = dtype.code();
        // If no argument settles the dtype, the first of the list serves.
        let absent = (index == 0).then(|| quote!(| ::std::option::Option::None));
        quote!(::std::option::Option::Some(#code) #absent => #call,)
    });
    let (params, name) = (entry.params_of(generic), generic.to_string());
    quote! {
        match __private::dtype_code(&[#(#params),*]) {
            #(#arms)*
            ::std::option::Option::Some(__code) => __private::unlisted_dtype(#name, __code),
        }
    }
}

fn body(entry: &Entry) -> TokenStream {
    let (fetches, arguments): (Vec<_>, Vec<_>) = entry
        .inputs
        .iter()
        .enumerate()
        .map(|(position, input)| fetch(entry, input, &format_ident!("__input{position}")))
        .unzip();
    let (function, generics) = (&entry.item.sig.ident, &entry.generics);
    let question = entry.fallible.then(|| quote_spanned!(entry.item.sig.output.span()=> ?));
    let call = quote!(#function::<#(#generics),*>(#(#arguments),*) #question);
    let finish = match entry.role {
        Role::Init => quote!(__private::set_state::<#function>(#call);),
        Role::Function => hand_over(entry, call),
    };
    quote!(#(#fetches)* #finish ::std::result::Result::Ok(()))
}

/// The statement that puts an input in `local`, and the expression that passes it.
fn fetch(entry: &Entry, input: &Input, local: &Ident) -> (TokenStream, TokenStream) {
    let (getter, index, name, owner, pass, optional) = match *input {
        Input::State => return fetch_state(entry),
        Input::Param(index) => {
            let param = &entry.params[index];
            let getter = match param.count {
                Count::One => quote!(param),
                Count::Optional => quote!(optional_param),
                Count::List => quote!(list_param),
            };
            (getter, index, &param.name, &param.owner, param.pass, param.count == Count::Optional)
        }
        Input::Attr(index) => {
            let attr = &entry.attrs[index];
            let getter = if attr.optional { quote!(optional_attr) } else { quote!(attr) };
            (getter, index, &attr.name, &attr.owner, attr.pass, attr.optional)
        }
    };
    let argument = match (pass, optional) {
        (Pass::Move, _) => quote!(#local),
        (_, false) => quote!(&#local),
        (Pass::Borrow, true) => quote!(#local.as_ref()),
        (Pass::Deref, true) => quote!(#local.as_deref()),
    };
    (quote!(let #local = __private::#getter::<#owner>(#index, #name)?;), argument)
}

fn fetch_state(entry: &Entry) -> (TokenStream, TokenStream) {
    let init = entry.init.as_ref().expect("only a function with an init has a state");
    let name = init_name(init);
    // A state of another type is the first parameter's fault.
    let at = entry.item.sig.inputs[0].span();
    let local = Ident::new("__state", at);
    let fetch = quote! {
        type __Init = #init;
        const { __private::check_init_name::<__Init>(#name) };
        let mut #local = __private::state::<__Init>()?;
    };
    (fetch, quote_spanned!(at=> &mut *#local))
}

fn hand_over(entry: &Entry, call: TokenStream) -> TokenStream {
    let locals: Vec<Ident> =
        (0..entry.results.len()).map(|index| format_ident!("__result{index}")).collect();
    let pattern = match entry.output {
        None | Some(Type::Tuple(_)) => quote!((#(#locals,)*)),
        Some(_) => quote!(#(#locals)*),
    };
    let senders = entry.results.iter().map(|result| match result.count {
        Count::List => quote!(list_result),
        _ => quote!(result),
    });
    quote!(let #pattern = #call; #(__private::#senders(#locals);)*)
}

/// A type with the init's name, so that `init = path` finds the state wherever the path leads.
fn state_type(entry: &Entry) -> TokenStream {
    let (visibility, ident) = (&entry.item.vis, &entry.item.sig.ident);
    let (name, state) = (&entry.name, entry.output);
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility enum #ident {}
        ::tensorpen_guest::__state!(#ident, #name, #state);
    }
}
