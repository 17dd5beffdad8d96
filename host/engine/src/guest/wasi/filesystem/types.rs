//! The plain types of `wasi:filesystem`.

use hibernal_snapshot::{flags, record, variant};
use serde::{Deserialize, Serialize};

use crate::guest::wasi::clocks::Datetime;

variant! {
    #[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, thiserror::Error)]
    #[error("{self:?}")]
    pub enum ErrorCode {
        Access, WouldBlock, Already, BadDescriptor, Busy, Deadlock, Quota, Exist, FileTooLarge,
        IllegalByteSequence, InProgress, Interrupted, Invalid, Io, IsDirectory, Loop, TooManyLinks,
        MessageSize, NameTooLong, NoDevice, NoEntry, NoLock, InsufficientMemory, InsufficientSpace,
        NotDirectory, NotEmpty, NotRecoverable, Unsupported, NoTty, NoSuchDevice, Overflow,
        NotPermitted, Pipe, ReadOnly, InvalidSeek, TextFileBusy, CrossDevice,
    }

    pub enum DescriptorType {
        Unknown, BlockDevice, CharacterDevice, Directory, Fifo, SymbolicLink, RegularFile, Socket,
    }

    pub enum NewTimestamp { NoChange, Now, Timestamp(Datetime) }

    pub enum Advice { Normal, Sequential, Random, WillNeed, DontNeed, NoReuse }
}

flags! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    pub struct DescriptorFlags {
        read, write, file_integrity_sync, data_integrity_sync, requested_write_sync, mutate_directory,
    }

    pub struct PathFlags { symlink_follow }

    pub struct OpenFlags { create, directory, exclusive, truncate }
}

record! {
    pub struct Stat {
        pub r#type: DescriptorType,
        pub link_count: u64,
        pub size: u64,
        pub data_access_timestamp: Option<Datetime>,
        pub data_modification_timestamp: Option<Datetime>,
        pub status_change_timestamp: Option<Datetime>,
    }

    pub struct DirectoryEntry {
        pub r#type: DescriptorType,
        pub name: String,
    }

    pub struct MetadataHash {
        pub lower: u64,
        pub upper: u64,
    }
}
