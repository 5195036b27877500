#if os(Linux)
  /// XCB rather than Xlib, which ends the process on an error or a lost display.
  private struct Xcb: @unchecked Sendable {
    static let shared = Result { try Xcb(SharedLibrary("libxcb.so.1")) }

    let connect: @convention(c) (CText?, UnsafeMutablePointer<Int32>?) -> Raw?
    let disconnect: @convention(c) (Raw) -> Void
    let hasError, flush, descriptor: @convention(c) (Raw) -> Int32
    let setup, nextEvent: @convention(c) (Raw) -> Raw?
    let sendDescriptor: @convention(c) (Raw, Int32) -> Void
    let newId: @convention(c) (Raw) -> UInt32
    let send: @convention(c) (Raw, Int32, UnsafeMutablePointer<iovec>, UnsafeRawPointer) -> UInt32
    let reply: @convention(c) (Raw, UInt32, UnsafeMutablePointer<Raw?>, UnsafeMutablePointer<Raw?>) -> Int32

    init(_ library: SharedLibrary) throws {
      connect = try library("xcb_connect")
      disconnect = try library("xcb_disconnect")
      hasError = try library("xcb_connection_has_error")
      flush = try library("xcb_flush")
      descriptor = try library("xcb_get_file_descriptor")
      setup = try library("xcb_get_setup")
      nextEvent = try library("xcb_poll_for_event")
      sendDescriptor = try library("xcb_send_fd")
      newId = try library("xcb_generate_id")
      send = try library("xcb_send_request")
      reply = try library("xcb_poll_for_reply")
    }
  }

  /// A reply or an event, read at the protocol's byte offsets. What lies past its end reads as 0.
  struct XPacket {
    var bytes: [UInt8] = []

    var kind: Int { u8(0) & 0x7f }
    func u8(_ at: Int) -> Int { bytes.indices.contains(at) ? Int(bytes[at]) : 0 }
    func u16(_ at: Int) -> Int { u8(at) | u8(at + 1) << 8 }
    func i16(_ at: Int) -> Int { Int(Int16(truncatingIfNeeded: u16(at))) }
    func u32(_ at: Int) -> Int { u16(at) | u16(at + 2) << 16 }
    /// The 32-bit values after a reply's header.
    var words: [Int] { stride(from: 32, to: bytes.count, by: 4).map(u32) }
    /// The value in a GetProperty reply.
    var value: [UInt8] { Array(bytes.dropFirst(32).prefix(u32(16) * u8(1) / 8)) }
  }

  struct XRequest {
    private(set) var bytes: [UInt8]

    /// `detail` is the header's second byte: an extension's own opcode, or a small argument.
    init(_ opcode: Int, _ detail: Int = 0, _ words: [Int] = [], tail: [UInt8] = []) {
      let body = Self.pack(words) + tail + [UInt8](repeating: 0, count: -tail.count & 3)
      bytes = Self.pack([opcode & 255 | (detail & 255) << 8 | (body.count / 4 + 1) << 16]) + body
    }

    static func pack(_ words: [Int]) -> [UInt8] {
      words.map { UInt32(truncatingIfNeeded: $0) }.withUnsafeBytes(Array.init)
    }

    /// Two 16-bit values in one word.
    static func pair(_ low: Int, _ high: Int) -> Int {
      Int(UInt16(truncatingIfNeeded: min(max(low, -32768), 65535))) | min(max(high, -32768), 65535) << 16
    }

    static func attributes(_ window: Int) -> Self { Self(3, 0, [window]) }
    static func geometry(_ window: Int) -> Self { Self(14, 0, [window]) }
    static func children(_ window: Int) -> Self { Self(15, 0, [window]) }
    static func pointer(_ root: Int) -> Self { Self(38, 0, [root]) }
    static func origin(_ window: Int, in root: Int) -> Self { Self(40, 0, [window, root, 0]) }
    static func listen(_ window: Int, mask: Int) -> Self { Self(2, 0, [window, 0x800, mask]) }
    static let focus = Self(43)

    static func property(_ window: Int, _ atom: Int, words: Int = 4096, delete: Bool = false) -> Self {
      Self(20, delete ? 1 : 0, [window, atom, 0, 0, words])
    }

    static func event(to window: Int, mask: Int, _ words: [Int]) -> Self {
      Self(25, 0, [window, mask] + (words + [Int](repeating: 0, count: 8)).prefix(8))
    }
  }

  /// One thread uses a connection at a time.
  final class XConnection: @unchecked Sendable {
    private static let replyMs: UInt32 = 3000
    private let xcb: Xcb
    private let link: Raw
    private let lost: Desktop.Failure
    private var atoms: [String: Int] = [:]
    private var opcodes: [String: Int] = [:]
    private(set) var root = 0
    private(set) var keycodes = 8...255
    var shared: SharedMemory?

    init(display: String?) throws {
      xcb = try Xcb.shared.get()
      lost = .init(
        "UI_HELPER_UNAVAILABLE", "The X display \(display ?? "(DISPLAY is not set)") cannot be reached",
        hint: "Start Handrail inside the graphical session, or give it that session's DISPLAY and XAUTHORITY.")
      var screen: Int32 = 0
      guard let display, let link = xcb.connect(display, &screen) else { throw lost }
      self.link = link
      guard xcb.hasError(link) == 0, let start = xcb.setup(link) else { throw lost }
      let setup = Self.copy(start, 8 + 4 * Int(start.load(fromByteOffset: 6, as: UInt16.self)))
      var at = 40 + (setup.u16(24) + 3) & ~3 + 8 * setup.u8(29)
      for _ in 0..<max(screen, 0) {
        let depths = setup.u8(at + 39)
        at += 40
        for _ in 0..<depths { at += 8 + 24 * setup.u16(at + 2) }
      }
      root = setup.u32(at)
      keycodes = setup.u8(34)...max(setup.u8(34), setup.u8(35))
    }

    deinit { xcb.disconnect(link) }

    private static func copy(_ start: Raw, _ count: Int) -> XPacket {
      XPacket(bytes: Array(UnsafeRawBufferPointer(start: start, count: count)))
    }

    private func send(_ request: XRequest, answered: Bool) -> UInt32 {
      var bytes = request.bytes
      // An xcb_protocol_request_t: one part, no extension, then the opcode and whether there is no reply.
      let header: [Int] = [1, 0, Int(bytes[0]) | (answered ? 0 : 256)]
      let (checked, raw): (Int32, Int32) = (1, 2)
      return bytes.withUnsafeMutableBytes { bytes in
        var parts = [iovec(), iovec(), iovec(iov_base: bytes.baseAddress, iov_len: bytes.count)]
        return parts.withUnsafeMutableBufferPointer { parts in
          parts.baseAddress.map { xcb.send(link, answered ? checked | raw : raw, $0 + 2, header) } ?? 0
        }
      }
    }

    private func wait(_ deadline: Deadline) throws {
      guard xcb.hasError(link) == 0 else { throw lost }
      var entry = pollfd(fd: xcb.descriptor(link), events: Int16(POLLIN), revents: 0)
      poll(&entry, 1, deadline.leftMs)
    }

    /// Sends all, then reads all. A request that failed, as on a window that has gone, gives an empty packet.
    func ask(_ requests: [XRequest]) throws -> [XPacket] {
      let sent = requests.map { send($0, answered: true) }
      guard xcb.flush(link) > 0 else { throw lost }
      let deadline = Deadline(ms: Self.replyMs)
      return try sent.map { sequence in
        var (reply, error): (Raw?, Raw?) = (nil, nil)
        while xcb.reply(link, sequence, &reply, &error) == 0 {
          if deadline.hasPassed { throw Desktop.Failure("UI_HELPER_TIMEOUT", "The X server does not answer") }
          try wait(deadline)
        }
        defer { [reply, error].forEach { free($0) } }
        guard xcb.hasError(link) == 0 else { throw lost }
        return reply.map { Self.copy($0, 32 + 4 * Int($0.load(fromByteOffset: 4, as: UInt32.self))) } ?? XPacket()
      }
    }

    func ask(_ request: XRequest) throws -> XPacket { try ask([request])[0] }

    /// Sends requests that have no reply, and waits until the server has carried them out.
    /// A descriptor goes with the first, and is closed.
    func tell(_ requests: XRequest..., passing descriptor: Int32? = nil) throws {
      if let descriptor { xcb.sendDescriptor(link, descriptor) }
      for request in requests { _ = send(request, answered: false) }
      _ = try ask(.focus)
    }

    /// The first event that passes the test. Those before it are dropped.
    func event(by deadline: Deadline, where test: (XPacket) -> Bool) throws -> XPacket? {
      while true {
        while let start = xcb.nextEvent(link) {
          defer { free(start) }
          let event = Self.copy(start, 32)
          if test(event) { return event }
        }
        if deadline.hasPassed { return nil }
        try wait(deadline)
      }
    }

    func atom(_ name: String) throws -> Int {
      if let known = atoms[name] { return known }
      let atom = try ask(XRequest(16, 0, [name.utf8.count], tail: Array(name.utf8))).u32(8)
      atoms[name] = atom
      return atom
    }

    func names(of atoms: [Int]) throws -> [String] {
      try ask(atoms.map { XRequest(17, 0, [$0]) }).map {
        String(decoding: $0.bytes.dropFirst(32).prefix($0.u16(8)), as: UTF8.self)
      }
    }

    /// An extension's opcode, if the server has it. Its request 0 is sent `greeting` first, to agree on a version.
    func opcode(_ name: String, greeting: [Int]? = nil) throws -> Int? {
      if opcodes[name] == nil {
        let opcode = try ask(XRequest(98, 0, [name.utf8.count], tail: Array(name.utf8))).u8(9)
        if opcode != 0, let greeting { _ = try ask(XRequest(opcode, 0, greeting)) }
        opcodes[name] = opcode
      }
      return opcodes[name] == 0 ? nil : opcodes[name]
    }

    func words(_ window: Int, _ property: String) throws -> [Int] { try ask(.property(window, atom(property))).words }

    func newId() -> Int { Int(xcb.newId(link)) }

    /// A window that is never shown, and that hears of changes to its properties.
    func newWindow() throws -> Int {
      let id = newId()
      try tell(XRequest(1, 0, [id, root, 0, XRequest.pair(1, 1), XRequest.pair(0, 2), 0, 0x800, 0x400000]))
      return id
    }
  }
#endif
