//! Which addresses a request may connect to. It is a pure function of the address and the operator's grants.

use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;
use std::sync::LazyLock;

use crate::{Code, Error};

/// All that is not the public internet's. Outside 2000::/3, no IPv6 address is.
static PRIVATE: LazyLock<Vec<Range>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
        192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
        ::1/128 fc00::/7 fe80::/10 2001::/23 2001:db8::/32 2002::/16 3fff::/20 ::/3 4000::/2 8000::/1";
    // Public by its number, but Azure's hosts answer their own guests on it.
    let ranges = ranges.split_whitespace().chain(["168.63.129.16/32"]);
    ranges
        .map(|range| range.parse().expect("it is a range"))
        .collect()
});

/// `10.0.0.0/8`, `fd00::/8` or one address; or one address and port, as in `127.0.0.1:8080`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Range {
    first: IpAddr,
    prefix: u32,
    port: Option<u16>,
}

/// The IPv4 address that a mapped or a NAT64 one leads to.
fn plain(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        address => address,
    }
}

/// An address's bits, and how many it has.
fn bits(address: IpAddr) -> (u128, u32) {
    match address {
        IpAddr::V4(v4) => (v4.to_bits().into(), 32),
        IpAddr::V6(v6) => (v6.to_bits(), 128),
    }
}

impl Range {
    pub(super) fn only(address: IpAddr, port: Option<u16>) -> Self {
        let first = plain(address);
        Self {
            first,
            prefix: bits(first).1,
            port,
        }
    }

    fn contains(self, address: IpAddr) -> bool {
        let ((first, width), (address, its_width)) = (bits(self.first), bits(plain(address)));
        width == its_width
            && (first ^ address)
                .checked_shr(width - self.prefix)
                .unwrap_or(0)
                == 0
    }

    pub(super) fn covers(self, other: Self) -> bool {
        self.prefix <= other.prefix
            && self.contains(other.first)
            && (self.port.is_none() || self.port == other.port)
    }

    pub(crate) fn has_port(self, port: u16) -> bool {
        self.port.is_none_or(|only| only == port)
    }

    pub(super) fn private_around(address: IpAddr) -> Option<Self> {
        PRIVATE
            .iter()
            .copied()
            .find(|range| range.contains(address))
    }

    /// `granted` are the ranges for the request's port. The error is the private range that the address is in.
    pub(crate) fn admit(granted: &[Self], address: IpAddr) -> Result<(), Self> {
        match Self::private_around(address) {
            Some(range) if !granted.iter().any(|granted| granted.contains(address)) => Err(range),
            _ => Ok(()),
        }
    }
}

impl FromStr for Range {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let read = |text: &str| {
            if let Ok(one) = text.parse::<std::net::SocketAddr>() {
                return Some(Self::only(one.ip(), Some(one.port())));
            }
            let Some((first, prefix)) = text.split_once('/') else {
                return Some(Self::only(
                    text.trim_matches(['[', ']']).parse().ok()?,
                    None,
                ));
            };
            let (first, prefix) = (first.parse().ok()?, prefix.parse().ok()?);
            (prefix <= bits(first).1).then_some(Self {
                first,
                prefix,
                port: None,
            })
        };
        read(text.trim()).ok_or_else(|| {
            Code::InvalidInput.error(format!(
                "{text:.80?} is not a range of addresses: write 10.0.0.0/8, fd00::/8, 127.0.0.1 or 127.0.0.1:8080"
            ))
        })
    }
}

impl std::fmt::Display for Range {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.port {
            Some(port) => std::net::SocketAddr::new(self.first, port).fmt(out),
            None if self.prefix == bits(self.first).1 => self.first.fmt(out),
            None => write!(out, "{}/{}", self.first, self.prefix),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv6Addr;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn admits(granted: &str, address: &str) -> bool {
        let granted: Vec<_> = granted
            .split_whitespace()
            .map(|range| range.parse().unwrap())
            .collect();
        Range::admit(&granted, address.parse().unwrap()).is_ok()
    }

    #[test]
    fn only_public_addresses_need_no_grant() {
        let private = "0.0.0.0 10.255.255.255 100.64.0.1 127.0.0.1 127.255.0.1 169.254.169.254 172.16.0.0 172.31.255.255
            192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:10.0.0.1
            64:ff9b::a00:1 64:ff9b:1::1 2001::1 2002:7f00:1:: fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        for address in private.split_whitespace() {
            assert!(!admits("", address), "{address}");
        }
        let public =
            "1.0.0.0 9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255
            ::ffff:11.0.0.1 64:ff9b::b00:1 2001:200::1 2a00::1";
        for address in public.split_whitespace() {
            assert!(admits("", address), "{address}");
        }
    }

    #[test]
    fn a_grant_covers_its_range_in_every_spelling_and_no_more() {
        assert!(admits("10.1.0.0/16", "10.1.255.255") && admits("10.1.0.0/16", "::ffff:10.1.0.1"));
        assert!(
            admits("0.0.0.0/0", "127.0.0.1") && admits("::/0", "fe80::1") && admits("[::1]", "::1")
        );
        assert!(!admits("10.1.0.0/16", "10.2.0.0") && !admits("127.0.0.1", "127.0.0.2"));
        assert!(!admits("0.0.0.0/0", "::1") && !admits("::/0", "::ffff:127.0.0.1"));
        for text in [
            "",
            "localhost",
            "10.0.0.0/33",
            "::/129",
            "10.0.0.0/8:80",
            "10.0.0/8",
        ] {
            assert!(text.parse::<Range>().is_err(), "{text}");
        }
        for text in [
            "10.0.0.0/8",
            "127.0.0.1",
            "127.0.0.1:80",
            "[::1]:80",
            "fd00::/8",
        ] {
            assert_eq!(text.parse::<Range>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn what_the_standard_library_calls_local_is_refused_however_it_is_wrapped() {
        let mut rng = StdRng::seed_from_u64(1);
        for _ in 0..100_000 {
            let v4 = Ipv4Addr::from_bits(rng.random());
            let nat64 = Ipv6Addr::from_bits(0x64_ff9b << 96 | u128::from(v4.to_bits()));
            let verdicts = [v4.into(), v4.to_ipv6_mapped().into(), nat64.into()]
                .map(|it| Range::admit(&[], it));
            assert_eq!(verdicts, [verdicts[0]; 3], "{v4}");
            let is_local =
                v4.is_private() || v4.is_loopback() || v4.is_link_local() || v4.is_multicast();
            assert!(!is_local || verdicts[0].is_err(), "{v4}");
        }
    }
}
