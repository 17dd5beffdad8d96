//! Asks Linux which pages of a memory may have been written.
//!
//! A page that is absent, or still the image's own, has not been: `PAGEMAP_SCAN`
//! (Linux 6.7) lists the others. Under an asynchronous userfaultfd it can also
//! protect them again, and then lists only those written since it last did. Where
//! either is missing or forbidden the answer is only larger, never wrong.

use std::collections::HashMap;
use std::ffi::c_void;
use std::fs::File;
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::LazyLock;

use linux_raw_sys::general::{
    PAGE_IS_FILE, PAGE_IS_PRESENT, PAGE_IS_SWAPPED, PAGE_IS_WRITTEN, PM_SCAN_CHECK_WPASYNC,
    PM_SCAN_WP_MATCHING, UFFD_FEATURE_WP_ASYNC, UFFD_FEATURE_WP_UNPOPULATED, UFFD_USER_MODE_ONLY,
    UFFDIO_REGISTER_MODE_WP, page_region, pm_scan_arg, uffdio_api, uffdio_range, uffdio_register,
};
use linux_raw_sys::ioctl::{UFFDIO_API, UFFDIO_REGISTER, UFFDIO_UNREGISTER};
use rustix::mm::{Advice, UserfaultfdFlags, madvise, userfaultfd};

use super::page::PAGE_BYTES;

const PAGEMAP_SCAN: u32 = rustix::ioctl::opcode::read_write::<pm_scan_arg>(b'f', 16) as _;
const UFFD_API: u64 = 0xaa;

static PAGEMAP: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/self/pagemap").ok());

static USERFAULT: LazyLock<Option<OwnedFd>> = LazyLock::new(|| {
    let flags = UserfaultfdFlags::CLOEXEC | UserfaultfdFlags::from_bits_retain(UFFD_USER_MODE_ONLY);
    // SAFETY: in asynchronous mode the kernel resolves each fault itself, and changes no contents.
    let fd = unsafe { userfaultfd(flags) }.ok()?;
    let mut api = uffdio_api {
        api: UFFD_API,
        features: (UFFD_FEATURE_WP_ASYNC | UFFD_FEATURE_WP_UNPOPULATED).into(),
        ioctls: 0,
    };
    // SAFETY: the argument is the request's own type.
    unsafe { ioctl(&fd, UFFDIO_API, &mut api) }?;
    Some(fd)
});

/// # Safety
/// `argument` is the type that `request` takes, and any pointer in it is valid.
unsafe fn ioctl<T>(fd: &impl AsRawFd, request: u32, argument: &mut T) -> Option<usize> {
    // SAFETY: as the caller promises.
    usize::try_from(unsafe {
        libc::ioctl(fd.as_raw_fd(), request as _, std::ptr::from_mut(argument))
    })
    .ok()
}

/// Must be dropped before the memories that it has seen. Those of the pool never move.
#[derive(Default)]
pub struct Written {
    /// The length that is registered, by address.
    watched: HashMap<usize, usize>,
}

impl Written {
    /// Ranges of pages that include all written since the last call, or since [`Self::watch`].
    pub fn pages(&mut self, memory: &[u8]) -> Vec<Range<usize>> {
        let watched = *self.watched.get(&memory.as_ptr().addr()).unwrap_or(&0);
        let parts = [(0..watched, true), (watched..memory.len(), false)];
        let pages = parts.into_iter().flat_map(|(part, watched)| {
            let everything = part.start / PAGE_BYTES..part.end / PAGE_BYTES;
            scan(memory, part, watched).unwrap_or_else(|| vec![everything])
        });
        pages.collect()
    }

    /// Has the kernel note writes from now on, up to the memory's present length.
    pub fn watch(&mut self, memory: &[u8]) {
        let Some(fd) = &*USERFAULT else { return };
        let start = memory.as_ptr().expose_provenance();
        if self.watched.get(&start) == Some(&memory.len()) {
            return;
        }
        let mut register = uffdio_register {
            range: range(start, memory.len()),
            mode: UFFDIO_REGISTER_MODE_WP.into(),
            ioctls: 0,
        };
        // SAFETY: the argument is the request's own type.
        if unsafe { ioctl(fd, UFFDIO_REGISTER, &mut register) }.is_some() {
            self.watched.insert(start, memory.len());
            scan(memory, 0..memory.len(), true);
        }
    }
}

impl Drop for Written {
    /// wasmtime's pool resets the pages that the kernel calls written, and would pass
    /// over the protected ones. So they are discarded here, or the next instance would see them.
    fn drop(&mut self) {
        for (&start, &length) in &self.watched {
            let fd = USERFAULT.as_ref().expect("it registered this range");
            // SAFETY: the argument is the request's own type.
            unsafe { ioctl(fd, UFFDIO_UNREGISTER, &mut range(start, length)) };
            let memory = std::ptr::with_exposed_provenance_mut::<c_void>(start);
            // SAFETY: the instance that owns this private mapping is being dropped, and reads it no more.
            if unsafe { madvise(memory, length, Advice::LinuxDontNeed) }.is_err() {
                std::process::abort();
            }
        }
    }
}

fn range(start: usize, length: usize) -> uffdio_range {
    uffdio_range {
        start: start as u64,
        len: length as u64,
    }
}

fn scan(memory: &[u8], part: Range<usize>, watched: bool) -> Option<Vec<Range<usize>>> {
    let start = memory.as_ptr().addr() as u64;
    let mut regions = [page_region {
        start: 0,
        end: 0,
        categories: 0,
    }; 128];
    let mut request = pm_scan_arg {
        size: size_of::<pm_scan_arg>() as u64,
        flags: 0,
        start: start + part.start as u64,
        end: start + part.end as u64,
        walk_end: 0,
        vec: regions.as_mut_ptr().expose_provenance() as u64,
        vec_len: regions.len() as u64,
        max_pages: 0,
        category_inverted: PAGE_IS_FILE.into(),
        category_mask: PAGE_IS_FILE.into(),
        category_anyof_mask: (PAGE_IS_PRESENT | PAGE_IS_SWAPPED).into(),
        return_mask: 0,
    };
    if watched {
        // The kernel answers exactly this from the page tables, without a look at each page.
        request = pm_scan_arg {
            flags: (PM_SCAN_WP_MATCHING | PM_SCAN_CHECK_WPASYNC).into(),
            category_inverted: 0,
            category_mask: PAGE_IS_WRITTEN.into(),
            category_anyof_mask: 0,
            return_mask: PAGE_IS_WRITTEN.into(),
            ..request
        };
    }
    let page = |address: u64| (address - start) as usize / PAGE_BYTES;
    let mut pages = Vec::new();
    while request.start < request.end {
        // SAFETY: the argument is the request's own type, and `vec` has room for `vec_len` regions.
        let count = unsafe { ioctl(PAGEMAP.as_ref()?, PAGEMAP_SCAN, &mut request) }?;
        pages.extend(
            regions[..count]
                .iter()
                .map(|region| page(region.start)..page(region.end)),
        );
        request.start = request.walk_end;
    }
    Some(pages)
}
