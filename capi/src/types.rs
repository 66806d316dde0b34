//! The handle of a type, and the name and attributes that it owns until it is freed.

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, Weak};

use packjit::{Datatype, Predefined};
use packjit_jit::guest::{Lock, Memo};

use crate::boundary::{answer, required, string};
use crate::status::{Failure, Outcome, Status, c_string, guard};

/// A datatype. Only its name and attributes can change, and any thread may use it.
pub struct Type {
    pub(crate) datatype: Datatype,
    labels: Lock<Labels>,
}

/// What the user has attached to one handle.
#[derive(Default)]
struct Labels {
    name: Option<CString>,
    attributes: Vec<Attribute>,
}

/// Called by `packjit_type_dup` for each attribute. To give the new type a value, it sets `*copy`, and `*keep` to
/// true. It returns 0, or anything else to make the `dup` fail.
pub type CopyCallback = Option<
    unsafe extern "C" fn(
        oldtype: *const Type,
        key: *const Key,
        extra_state: *mut c_void,
        value: *mut c_void,
        copy: *mut *mut c_void,
        keep: *mut bool,
    ) -> c_int,
>;

/// Called when an attribute is replaced or deleted, or its type freed. It returns 0, or anything else to keep the
/// attribute and make the call fail. Freeing a type cannot fail.
pub type ReleaseCallback = Option<
    unsafe extern "C" fn(
        owner: *const Type,
        key: *const Key,
        value: *mut c_void,
        extra_state: *mut c_void,
    ) -> c_int,
>;

/// A kind of attribute, like MPI's keyval.
pub struct Key {
    pub(crate) this: Weak<Key>,
    pub(crate) copy: CopyCallback,
    pub(crate) release: ReleaseCallback,
    pub(crate) extra_state: UserPointer,
}

#[derive(Clone, Copy)]
pub(crate) struct UserPointer(pub *mut c_void);

// SAFETY: the library only stores the pointer and hands it back.
unsafe impl Send for UserPointer {}
// SAFETY: as above.
unsafe impl Sync for UserPointer {}

#[derive(Clone)]
pub(crate) struct Attribute {
    pub(crate) key: Arc<Key>,
    pub(crate) value: UserPointer,
}

/// Turns what a callback returned into an outcome.
pub(crate) fn succeeded(callback: &str, code: c_int) -> Outcome<()> {
    match code {
        0 => Ok(()),
        _ => Err(Failure::new(
            Status::Callback,
            format_args!("an attribute's {callback} callback returned {code}"),
        )),
    }
}

impl Attribute {
    pub fn release(&self, owner: &Type) -> Outcome<()> {
        let Some(release) = self.key.release else { return Ok(()) };
        // SAFETY: whoever made the key vouched for its callback.
        succeeded("release", unsafe { release(owner, &*self.key, self.value.0, self.key.extra_state.0) })
    }
}

static PREDEFINED: [Memo<Type>; Predefined::ALL.len()] = [const { Memo::new() }; Predefined::ALL.len()];

impl Type {
    fn new(datatype: Datatype) -> Type {
        Type { datatype, labels: Lock::default() }
    }

    pub(crate) fn with_attributes<T>(&self, work: impl FnOnce(&mut Vec<Attribute>) -> T) -> T {
        self.labels.with(|labels| work(&mut labels.attributes))
    }

    fn release_attributes(&self) {
        while let Some(attribute) = self.with_attributes(Vec::pop) {
            // The type goes whatever the callback says.
            let _ = attribute.release(self);
        }
    }

    /// The one handle of a predefined type, or a new one for a derived type.
    pub(crate) fn handle(datatype: Datatype) -> *mut Type {
        match datatype.contents() {
            packjit::Contents::Predefined(predefined) => packjit_type_predefined(predefined.code().into()),
            _ => Box::into_raw(Box::new(Type::new(datatype))),
        }
    }
}

/// Refuses a null type.
pub(crate) fn datatype(handle: Option<&Type>) -> Outcome<&Datatype> {
    Ok(&required(handle, "type")?.datatype)
}

/// The predefined type with this code, or null if there is none. `PACKJIT_DOUBLE` and the like call it.
/// Each has one handle, which lives as long as the library is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_predefined(code: c_int) -> *mut Type {
    let predefined = u8::try_from(code).ok().and_then(Predefined::from_code);
    let handle =
        predefined.map(|one| PREDEFINED[usize::from(one.code())].get_or_init(|| Type::new(one.into())));
    handle.map_or(std::ptr::null_mut(), |handle| std::ptr::from_ref(handle).cast_mut())
}

/// Releases a type's attributes, the latest first, and frees it. Its parents and packers go on working.
/// Null and predefined types are ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_free(r#type: *mut Type) {
    // SAFETY: the caller passes null or a live handle.
    let Some(handle) = (unsafe { r#type.as_ref() }) else { return };
    if handle.datatype.constructor().is_some() {
        handle.release_attributes();
        // SAFETY: the handle of a derived type comes from `Box::into_raw`, and the caller gives it up.
        drop(unsafe { Box::from_raw(r#type) });
    }
}

/// Names this handle. The name is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_set_name(r#type: *mut Type, name: *const c_char) -> c_int {
    guard(|| {
        // SAFETY: the caller passes a live handle and a string.
        let (handle, name) = unsafe { (required(r#type.as_ref(), "type")?, string(name, "name")?) };
        handle.labels.with(|labels| labels.name = Some(name.into()));
        Ok(())
    })
}

/// The name that was set, or else that of a predefined type, or else "". Free it with `packjit_string_free`.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_get_name(
    r#type: Option<&Type>,
    name: Option<&mut MaybeUninit<*mut c_char>>,
) -> c_int {
    answer(name, || {
        let handle = required(r#type, "type")?;
        let given = handle.labels.with(|labels| labels.name.clone());
        Ok(given.unwrap_or_else(|| c_string(handle.datatype.name().unwrap_or_default())).into_raw())
    })
}
