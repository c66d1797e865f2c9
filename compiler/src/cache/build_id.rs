//! What tells this build of rt from every other.
//!
//! It is the GNU build ID of the program or library that holds this code, read from memory. The
//! file's time or contents would not do: it may have been replaced since it was loaded.

use std::ffi::{c_int, c_void};
use std::slice;

const NT_GNU_BUILD_ID: u32 = 3;
const NOTE_HEADER_BYTES: usize = 12;

/// `None` if the linker wrote no ID.
pub fn build_id() -> Option<Vec<u8>> {
    let mut found: Option<Vec<u8>> = None;
    // SAFETY: `visit` takes its last argument for what it is, and `found` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

/// Looks at one loaded object. Gives 1 to stop, once it is ours.
unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid description, with this many program headers.
    let (base, headers) = unsafe {
        let info = &*info;
        (info.dlpi_addr, slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()))
    };
    let own_address = (build_id as *const ()).addr() as u64;
    let is_ours = headers.iter().any(|header| {
        let offset = own_address.wrapping_sub(base.wrapping_add(header.p_vaddr));
        header.p_type == libc::PT_LOAD && offset < header.p_memsz
    });
    if !is_ours {
        return 0;
    }
    let id = headers.iter().filter(|header| header.p_type == libc::PT_NOTE).find_map(|header| {
        let start = std::ptr::with_exposed_provenance(base.wrapping_add(header.p_vaddr) as usize);
        // SAFETY: notes lie in a loaded segment, which is read-only.
        let notes = unsafe { slice::from_raw_parts(start, header.p_memsz as usize) };
        id_among(notes, header.p_align.max(4) as usize)
    });
    // SAFETY: `build_id` passed this address.
    unsafe { *found.cast() = id.map(<[u8]>::to_vec) };
    1
}

/// Each note is the size of its name, the size of its contents, its type, and then those two.
fn id_among(mut notes: &[u8], alignment: usize) -> Option<&[u8]> {
    loop {
        let (words, _) = notes.get(..NOTE_HEADER_BYTES)?.as_chunks();
        let [name_size, size, kind] = [0, 1, 2].map(|at| u32::from_ne_bytes(words[at]));
        let name_end = NOTE_HEADER_BYTES + name_size as usize;
        let start = name_end.next_multiple_of(alignment);
        let end = start + size as usize;
        if kind == NT_GNU_BUILD_ID && notes.get(NOTE_HEADER_BYTES..name_end)? == b"GNU\0" {
            return notes.get(start..end);
        }
        notes = notes.get(end.next_multiple_of(alignment)..)?;
    }
}
