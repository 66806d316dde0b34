//! Setting, finding and copying the values that users attach to types. No callback runs under a lock, so each
//! may call the library.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::{Arc, Weak};

use crate::boundary::{answer, required};
use crate::status::{Outcome, guard};
use crate::types::{Attribute, CopyCallback, Key, ReleaseCallback, Type, UserPointer, succeeded};

impl Key {
    fn position_in(&self, attributes: &[Attribute]) -> Option<usize> {
        attributes.iter().position(|attribute| ptr::eq(&*attribute.key, self))
    }
}

impl Type {
    fn attach(&self, attribute: Attribute) {
        self.with_attributes(|attributes| attributes.push(attribute));
    }

    pub(crate) fn copy_attributes(&self, target: &Type) -> Outcome<()> {
        let attributes = self.with_attributes(|attributes| attributes.clone());
        for Attribute { key, value } in attributes {
            let Some(callback) = key.copy else { continue };
            let (mut copy, mut keep) = (ptr::null_mut(), false);
            // SAFETY: whoever made the key vouched for its callback.
            succeeded("copy", unsafe {
                callback(self, &*key, key.extra_state.0, value.0, &mut copy, &mut keep)
            })?;
            if keep {
                target.attach(Attribute { key, value: UserPointer(copy) });
            }
        }
        Ok(())
    }

    /// Puts `value` in the place of the attribute under `key`, or only removes that. Each value is taken out
    /// before it is released, so that two threads never release the same one.
    fn replace_attribute(&self, key: &Key, value: Option<UserPointer>) -> Outcome<()> {
        let take_old_or_add = |attributes: &mut Vec<Attribute>| {
            let old = key.position_in(attributes).map(|index| attributes.remove(index));
            if old.is_none() {
                attributes.extend(key.this.upgrade().zip(value).map(|(key, value)| Attribute { key, value }));
            }
            old
        };
        while let Some(old) = self.with_attributes(take_old_or_add) {
            old.release(self).inspect_err(|_| self.attach(old))?;
        }
        Ok(())
    }
}

/// Makes a key. With a null `copy`, `dup` leaves its attributes behind; with a null `release`, they are just dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_key_create(
    copy: CopyCallback,
    release: ReleaseCallback,
    key: Option<&mut MaybeUninit<*mut Key>>,
    extra_state: *mut c_void,
) -> c_int {
    let new =
        |this: &Weak<Key>| Key { this: this.clone(), copy, release, extra_state: UserPointer(extra_state) };
    answer(key, || Ok(Arc::into_raw(Arc::new_cyclic(new)).cast_mut()))
}

/// Frees a key. Attributes that were set with it keep their callbacks. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_key_free(key: *mut Key) {
    if !key.is_null() {
        // SAFETY: every key comes from `Arc::into_raw`, and the caller gives up its reference.
        drop(unsafe { Arc::from_raw(key) });
    }
}

/// Attaches `value` to any type, releasing the one that was under `key`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_set_attribute(
    r#type: *mut Type,
    key: Option<&Key>,
    value: *mut c_void,
) -> c_int {
    guard(|| {
        // SAFETY: the caller passes a live handle.
        required(unsafe { r#type.as_ref() }, "type")?
            .replace_attribute(required(key, "key")?, Some(UserPointer(value)))
    })
}

/// Sets `*found`, and `*value` to the attribute under `key` or to null.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_get_attribute(
    r#type: Option<&Type>,
    key: Option<&Key>,
    value: Option<&mut MaybeUninit<*mut c_void>>,
    found: Option<&mut MaybeUninit<bool>>,
) -> c_int {
    answer(value, || {
        let (handle, key) = (required(r#type, "type")?, required(key, "key")?);
        let attribute =
            handle.with_attributes(|attributes| Some(attributes[key.position_in(attributes)?].value));
        required(found, "found")?.write(attribute.is_some());
        Ok(attribute.map_or(ptr::null_mut(), |value| value.0))
    })
}

/// Releases and removes the attribute under `key`, if there is one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_delete_attribute(r#type: *mut Type, key: Option<&Key>) -> c_int {
    // SAFETY: the caller passes a live handle.
    guard(|| required(unsafe { r#type.as_ref() }, "type")?.replace_attribute(required(key, "key")?, None))
}
