//! The simulator on a UDP socket, with its truth file.

use std::{
    io::{self, ErrorKind},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    path::Path,
    time::Duration,
};

use crate::{Fault, Options, Simulator, Truth, truth::TruthFile};

const TRUTH_PERIOD: Duration = Duration::from_millis(100);
const MAX_PEERS: usize = 8;
const MAX_DATAGRAM_BYTES: usize = 65_536;
/// Bounds a step's work, so that a flood cannot stop simulated time.
const MAX_DATAGRAMS_PER_STEP: usize = 1024;

/// Who is heard and answered.
enum Peers {
    /// One address: the one given, or else the first to write.
    Only(Option<SocketAddr>),
    /// The latest few to write, so that a restarted client gets back in.
    Recent(Vec<SocketAddr>),
}

impl Peers {
    fn admit(&mut self, sender: SocketAddr) -> bool {
        match self {
            Self::Only(peer) => *peer.get_or_insert(sender) == sender,
            Self::Recent(peers) => {
                peers.retain(|peer| *peer != sender);
                peers.insert(0, sender);
                peers.truncate(MAX_PEERS);
                true
            }
        }
    }

    fn addresses(&self) -> &[SocketAddr] {
        match self {
            Self::Only(peer) => peer.as_slice(),
            Self::Recent(peers) => peers,
        }
    }
}

/// A [`Simulator`] behind a non-blocking socket. The caller still supplies the time.
pub struct UdpSimulator {
    simulator: Simulator,
    socket: UdpSocket,
    address: SocketAddr,
    peers: Peers,
    buffer: Vec<u8>,
    truth_file: Option<TruthFile>,
    until_truth_line: Duration,
}

impl UdpSimulator {
    /// Listens on a free loopback port, and answers only the first peer that writes to it.
    pub fn private(options: Options, truth: Option<&Path>) -> io::Result<Self> {
        let address = (Ipv4Addr::LOCALHOST, 0).into();
        Self::bind(options, truth, address, Peers::Only(None))
    }

    /// Listens on `address`, and answers the latest eight peers that wrote to it.
    pub fn listen(options: Options, truth: Option<&Path>, address: SocketAddr) -> io::Result<Self> {
        Self::bind(options, truth, address, Peers::Recent(Vec::new()))
    }

    /// Sends to `peer` from the start, and hears nobody else.
    pub fn send_to(options: Options, truth: Option<&Path>, peer: SocketAddr) -> io::Result<Self> {
        let interface: IpAddr = match (peer, peer.ip().is_loopback()) {
            (SocketAddr::V4(_), true) => Ipv4Addr::LOCALHOST.into(),
            (SocketAddr::V4(_), false) => Ipv4Addr::UNSPECIFIED.into(),
            (SocketAddr::V6(_), true) => Ipv6Addr::LOCALHOST.into(),
            (SocketAddr::V6(_), false) => Ipv6Addr::UNSPECIFIED.into(),
        };
        Self::bind(
            options,
            truth,
            (interface, 0).into(),
            Peers::Only(Some(peer)),
        )
    }

    fn bind(
        options: Options,
        truth: Option<&Path>,
        address: SocketAddr,
        peers: Peers,
    ) -> io::Result<Self> {
        let mut faults = options.world.faults.iter().map(|entry| &entry.fault);
        if let Some(fault) = faults.find(|fault| !fault.can_strike_an_aircraft()) {
            let kind = fault.kind();
            let message = format!("the world's fault `{kind}` cannot happen to the aircraft");
            return Err(io::Error::new(ErrorKind::InvalidInput, message));
        }
        let socket = UdpSocket::bind(address).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot listen on {address}: {error}"))
        })?;
        socket.set_nonblocking(true)?;
        let mut this = Self {
            simulator: Simulator::new(options),
            address: socket.local_addr()?,
            socket,
            peers,
            buffer: vec![0; MAX_DATAGRAM_BYTES],
            truth_file: truth.map(TruthFile::create).transpose()?,
            until_truth_line: TRUTH_PERIOD,
        };
        this.record_truth()?;
        Ok(this)
    }

    /// The simulator's own end of the link.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn truth(&self) -> Truth {
        self.simulator.truth()
    }

    pub fn inject(&mut self, fault: Fault) {
        self.simulator.inject(fault);
    }

    /// Reads what has arrived, advances by `dt` and sends what is due. Never sleeps.
    ///
    /// If the truth file cannot be written, the step is still completed, the
    /// error is returned once, and the flight goes on without the file.
    pub fn step(&mut self, dt: Duration) -> io::Result<()> {
        self.read_socket()?;
        let recorded = self.advance(dt);
        self.write_socket()?;
        recorded
    }

    fn advance(&mut self, mut dt: Duration) -> io::Result<()> {
        let mut recorded = Ok(());
        while dt >= self.until_truth_line {
            self.simulator.step(self.until_truth_line);
            dt -= self.until_truth_line;
            self.until_truth_line = TRUTH_PERIOD;
            if let Err(error) = self.record_truth() {
                self.truth_file = None;
                recorded = Err(error);
            }
        }
        self.simulator.step(dt);
        self.until_truth_line -= dt;
        recorded
    }

    fn record_truth(&mut self) -> io::Result<()> {
        match &mut self.truth_file {
            Some(file) => file.append(&self.simulator.truth()),
            None => Ok(()),
        }
    }

    fn read_socket(&mut self) -> io::Result<()> {
        for _ in 0..MAX_DATAGRAMS_PER_STEP {
            match self.socket.recv_from(&mut self.buffer) {
                Ok((length, sender)) if self.peers.admit(sender) => {
                    self.simulator.receive(&self.buffer[..length]);
                }
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if is_lost_datagram(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn write_socket(&mut self) -> io::Result<()> {
        while let Some(datagram) = self.simulator.transmit() {
            for peer in self.peers.addresses() {
                if let Err(error) = self.socket.send_to(&datagram, peer)
                    && !is_lost_datagram(&error)
                {
                    let message = format!("cannot send to {peer}: {error}");
                    return Err(io::Error::new(error.kind(), message));
                }
            }
        }
        Ok(())
    }
}

/// A full buffer or a peer that has gone: an aircraft flies on through both.
fn is_lost_datagram(error: &io::Error) -> bool {
    use ErrorKind::{ConnectionRefused, ConnectionReset, Interrupted, WouldBlock};
    matches!(
        error.kind(),
        WouldBlock | Interrupted | ConnectionRefused | ConnectionReset
    )
}
