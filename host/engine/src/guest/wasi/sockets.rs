//! Sockets link, because standard libraries import them, and are denied: none could outlive a park.

use anyhow::Result;
use hibernal_snapshot::abi::{Borrow, Own};
use hibernal_snapshot::{Linker, variant};
use serde::{Deserialize, Serialize};

use super::never_given;
use crate::guest::Host;

#[derive(Serialize, Deserialize)]
pub struct Network;

never_given!(TcpSocket "tcp-socket", UdpSocket "udp-socket", Addresses "resolve-address-stream");

variant! {
    enum Family { Ipv4, Ipv6 }

    enum ErrorCode {
        Unknown, AccessDenied, NotSupported, InvalidArgument, OutOfMemory, Timeout,
        ConcurrencyConflict, NotInProgress, WouldBlock, InvalidState, NewSocketLimit,
        AddressNotBindable, AddressInUse, RemoteUnreachable, ConnectionRefused, ConnectionReset,
        ConnectionAborted, DatagramTooLarge, NameUnresolvable, TemporaryResolverFailure,
        PermanentResolverFailure,
    }
}

pub fn link(linker: &mut Linker<Host>) {
    for interface in ["network", "tcp", "udp", "ip-name-lookup"] {
        let interface = linker.interface(&format!("wasi:sockets/{interface}@0.2"));
        interface.trap_otherwise("the step used a socket, and there are none");
    }
    linker
        .interface("wasi:sockets/instance-network@0.2")
        .func("instance-network", |host: &mut Host| host.add(Network));
    linker
        .interface("wasi:sockets/tcp-create-socket@0.2")
        .func("create-tcp-socket", |_: &mut Host, _: Family| {
            denied::<TcpSocket>()
        });
    linker
        .interface("wasi:sockets/udp-create-socket@0.2")
        .func("create-udp-socket", |_: &mut Host, _: Family| {
            denied::<UdpSocket>()
        });
    linker.interface("wasi:sockets/ip-name-lookup@0.2").func(
        "resolve-addresses",
        |_: &mut Host, _: Borrow<Network>, _: String| denied::<Addresses>(),
    );
}

fn denied<R>() -> Result<Result<Own<R>, ErrorCode>> {
    Ok(Err(ErrorCode::AccessDenied))
}
