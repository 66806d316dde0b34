//! What generated code refers to outside itself: kernels, tables and other functions.

use cranelift_codegen::ir::{
    AbiParam, ExtFuncData, ExternalName, GlobalValueData, InstBuilder, Signature, UserExternalName, Value,
    types,
};
use cranelift_codegen::isa::CallConv;

use super::{Address, Count, Emitter, Place, Trips};

/// The address of a kernel or a table, and what to call it in a dump.
#[derive(Clone, Copy)]
pub(crate) struct Symbol {
    pub name: &'static str,
    pub address: usize,
}

/// A constant that is filled in after compiling, so that the IR does not depend on it.
#[derive(Clone, Copy)]
pub(crate) enum Patch {
    Symbol(Symbol),
    Number(u64),
}

/// Patch number `i` is the external name `u1:i`. Namespace 0 holds the functions.
pub(crate) const PATCH_NAMESPACE: u32 = 1;

impl Patch {
    pub fn value(self) -> u64 {
        match self {
            Self::Symbol(symbol) => symbol.address as u64,
            Self::Number(number) => number,
        }
    }
}

/// Every generated function is `(user, packed, count, first) -> 0`.
pub(crate) fn entry_signature(convention: CallConv) -> Signature {
    Signature { returns: vec![AbiParam::new(types::I32)], ..kernel_signature(convention, 4) }
}

fn kernel_signature(call_conv: CallConv, arguments: usize) -> Signature {
    Signature { params: vec![AbiParam::new(types::I64); arguments], returns: Vec::new(), call_conv }
}

impl Emitter<'_> {
    pub fn symbol(&mut self, symbol: Symbol) -> Address {
        Address::new(self.patched(Patch::Symbol(symbol)))
    }

    fn patched(&mut self, patch: Patch) -> Value {
        let name = self.external_name(PATCH_NAMESPACE, self.patches.len());
        self.patches.push(patch);
        let symbol = GlobalValueData::Symbol { name, offset: 0.into(), colocated: false, tls: false };
        let symbol = self.builder.create_global_value(symbol);
        self.builder.ins().symbol_value(types::I64, symbol)
    }

    fn external_name(&mut self, namespace: u32, index: usize) -> ExternalName {
        let name = UserExternalName::new(namespace, index as u32);
        ExternalName::user(self.builder.func.declare_imported_user_function(name))
    }

    /// Calls `kernel(destination, source, arguments...)`.
    pub fn call_kernel(&mut self, kernel: Symbol, at: Place, arguments: &[Count]) {
        let (destination, source) = self.operation.destination_first(at.user, at.packed);
        let mut values = vec![self.pointer(destination), self.pointer(source)];
        values.extend(arguments.iter().map(|&argument| self.number(argument)));
        let signature = kernel_signature(self.builder.func.signature.call_conv, values.len());
        let (signature, callee) = (self.builder.import_signature(signature), self.symbol(kernel).base);
        self.builder.ins().call_indirect(signature, callee, &values);
    }

    /// Calls `kernel(destination, source, count, parameters, first, footprint)`, the form that loop kernels take.
    pub fn call_loop_kernel(&mut self, kernel: Symbol, parameters: Symbol, at: Place, trips: Trips) {
        let parameters = Count::Runtime(self.symbol(parameters).base);
        let count = match trips.count {
            Count::Fixed(count) => Count::Runtime(self.patched(Patch::Number(count))),
            runtime => runtime,
        };
        let (items, each) = (self.number(self.message.0), self.patched(Patch::Number(self.message.1)));
        let footprint = Count::Runtime(self.builder.ins().imul(items, each));
        self.call_kernel(kernel, at, &[count, parameters, trips.first, footprint]);
    }

    /// Calls function number `index` of this module, which takes no trips.
    pub fn call_function(&mut self, index: usize, at: Place) {
        let (name, function) = (self.external_name(0, index), &mut *self.builder.func);
        let signature = function.signature.clone();
        let signature = function.import_signature(signature);
        // Not colocated: a relative call reaches only 2 GiB, and code pages may lie further apart.
        let callee =
            function.import_function(ExtFuncData { name, signature, colocated: false, patchable: false });
        let (user, packed) = (self.pointer(at.user), self.pointer(at.packed));
        let items = self.number(self.message.0);
        self.builder.ins().call(callee, &[user, packed, items, items]);
    }
}
