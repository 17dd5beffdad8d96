//! Follows a path as WASI says: relative, and never above the folder that it starts from.

use super::{Content, ErrorCode, NodeId, Scratch};

const MAX_PATH_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 255;
const MAX_LINKS_FOLLOWED: usize = 40;

/// Where a path leads.
pub struct Place {
    pub folder: NodeId,
    /// None if the path ends in `.` or `..`.
    pub name: Option<String>,
    pub node: Option<NodeId>,
    /// Whether it ends in a slash.
    pub wants_folder: bool,
}

impl Place {
    pub fn existing(&self) -> Result<NodeId, ErrorCode> {
        self.node.ok_or(ErrorCode::NoEntry)
    }
}

/// Last first.
fn names(path: &str) -> Result<impl Iterator<Item = &str>, ErrorCode> {
    match path {
        "" => Err(ErrorCode::NoEntry),
        _ if path.starts_with('/') => Err(ErrorCode::NotPermitted),
        _ if path.contains('\0') => Err(ErrorCode::Invalid),
        _ if path.len() > MAX_PATH_BYTES => Err(ErrorCode::NameTooLong),
        _ => Ok(path.rsplit('/').filter(|name| !name.is_empty())),
    }
}

impl Scratch {
    pub fn check_link_target(target: &str) -> Result<(), ErrorCode> {
        names(target).map(drop)
    }

    /// `follow` says whether a link at the path's end is followed too.
    pub fn resolve(&self, start: NodeId, path: &str, follow: bool) -> Result<Place, ErrorCode> {
        self.entries(start)?;
        if self.node(start).links == 0 {
            return Err(ErrorCode::NoEntry);
        }
        let wants_folder = path.ends_with('/');
        let (mut ahead, mut behind): (Vec<&str>, Vec<NodeId>) =
            (names(path)?.collect(), Vec::new());
        let (mut folder, mut links) = (start, 0);
        while let Some(name) = ahead.pop() {
            match name {
                "." => continue,
                ".." => {
                    folder = behind.pop().ok_or(ErrorCode::NotPermitted)?;
                    continue;
                }
                _ if name.len() > MAX_NAME_BYTES => return Err(ErrorCode::NameTooLong),
                _ => {}
            }
            let node = self.entries(folder)?.get(name).copied();
            let must_be_folder = !ahead.is_empty() || wants_folder;
            match node.map(|node| &self.node(node).content) {
                Some(Content::Link(target)) if follow || must_be_folder => {
                    links += 1;
                    if links > MAX_LINKS_FOLLOWED {
                        return Err(ErrorCode::Loop);
                    }
                    ahead.extend(names(target)?);
                }
                Some(Content::File { .. }) if must_be_folder => {
                    return Err(ErrorCode::NotDirectory);
                }
                _ if ahead.is_empty() => {
                    return Ok(Place {
                        folder,
                        name: Some(name.to_owned()),
                        node,
                        wants_folder,
                    });
                }
                _ => behind.push(std::mem::replace(
                    &mut folder,
                    node.ok_or(ErrorCode::NoEntry)?,
                )),
            }
        }
        Ok(Place {
            folder,
            name: None,
            node: Some(folder),
            wants_folder,
        })
    }
}
