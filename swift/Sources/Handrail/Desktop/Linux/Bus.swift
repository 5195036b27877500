#if os(Linux)
  private struct LibDBus: @unchecked Sendable {
    static let shared = Result { try LibDBus(SharedLibrary("libdbus-1.so.3")) }

    let open: @convention(c) (CText, Raw?) -> Raw?
    let close, release, releaseMessage: @convention(c) (Raw) -> Void
    let isName, isPath: @convention(c) (CText, Raw?) -> UInt32
    let newCall: @convention(c) (CText?, CText, CText, CText) -> Raw?
    let send: @convention(c) (Raw, Raw, UnsafeMutablePointer<UInt32>) -> UInt32
    let readWrite, canSend: @convention(c) (Raw, Int32) -> UInt32
    let socket: @convention(c) (Raw, UnsafeMutablePointer<Int32>) -> UInt32
    let nextMessage: @convention(c) (Raw) -> Raw?
    let replySerial, kind, argumentType, advance: @convention(c) (Raw) -> UInt32
    let startReading, startWriting, enter, read, leave: @convention(c) (Raw, Raw) -> Void
    let append: @convention(c) (Raw, Int32, UnsafeRawPointer) -> UInt32
    let openContainer: @convention(c) (Raw, Int32, CText, Raw) -> UInt32

    init(_ library: SharedLibrary) throws {
      open = try library("dbus_connection_open_private")
      close = try library("dbus_connection_close")
      release = try library("dbus_connection_unref")
      releaseMessage = try library("dbus_message_unref")
      isName = try library("dbus_validate_bus_name")
      isPath = try library("dbus_validate_path")
      newCall = try library("dbus_message_new_method_call")
      send = try library("dbus_connection_send")
      readWrite = try library("dbus_connection_read_write")
      canSend = try library("dbus_connection_can_send_type")
      socket = try library("dbus_connection_get_socket")
      nextMessage = try library("dbus_connection_pop_message")
      replySerial = try library("dbus_message_get_reply_serial")
      kind = try library("dbus_message_get_type")
      argumentType = try library("dbus_message_iter_get_arg_type")
      advance = try library("dbus_message_iter_next")
      startReading = try library("dbus_message_iter_init")
      startWriting = try library("dbus_message_iter_init_append")
      enter = try library("dbus_message_iter_recurse")
      read = try library("dbus_message_iter_get_basic")
      leave = try library("dbus_message_iter_close_container")
      append = try library("dbus_message_iter_append_basic")
      openContainer = try library("dbus_message_iter_open_container")
    }
  }

  /// A value in a reply, with variants unwrapped. Asking for the wrong kind gives an empty value.
  enum BusValue {
    case failed
    case number(Double)
    case text(String)
    case list([BusValue])

    var succeeded: Bool { if case .failed = self { false } else { true } }
    var number: Double? { if case .number(let number) = self, number.isFinite { number } else { nil } }
    var int: Int { number.map { Int(min(max($0, -5e9), 5e9)) } ?? 0 }
    var text: String { if case .text(let text) = self { text } else { "" } }
    var items: [BusValue] { if case .list(let items) = self { items } else { [] } }
    subscript(index: Int) -> BusValue { items.indices.contains(index) ? items[index] : .failed }
    subscript(key: String) -> BusValue { items.first { $0[0].text == key }?[1] ?? .failed }
  }

  struct BusObject: Hashable {
    var name, path: String

    func call(_ interface: String, _ member: String, _ arguments: BusCall.Argument...) -> BusCall {
      BusCall(object: self, interface: interface, member: member, arguments: arguments)
    }
  }

  struct BusCall {
    indirect enum Argument {
      case int(Int), unsigned(UInt32), flag(Bool), double(Double), text(String), descriptor(Int32)
      case variant(signature: String, Argument)
    }

    static let daemon = BusObject(name: "org.freedesktop.DBus", path: "/org/freedesktop/DBus")
    static let properties = "org.freedesktop.DBus.Properties"

    var object: BusObject
    var interface, member: String
    var arguments: [Argument]
  }

  /// A private connection, to a bus or straight to an app. One thread uses it at a time.
  final class Bus {
    /// A bus refuses a connection that awaits too many replies.
    private static let mostInFlight = 120
    private static let iteratorBytes = 128
    private let library: LibDBus
    private let link: Raw

    init(_ address: String, direct: Bool = false, by deadline: Deadline) throws {
      library = try LibDBus.shared.get()
      // Other kinds of address start a program or reach the network.
      guard address.split(separator: ";").allSatisfy({ $0.starts(with: "unix:") }),
        let link = library.open(address, nil)
      else { throw Self.unreachable }
      self.link = link
      if !direct { _ = try ask(BusCall.daemon.call(BusCall.daemon.name, "Hello"), by: deadline) }
    }

    deinit {
      library.close(link)
      library.release(link)
    }

    static let unreachable = Desktop.Failure(
      "UI_ACCESSIBILITY_PERMISSION_REQUIRED", "The accessibility bus cannot be reached",
      hint: "Run `handrail setup desktop`, and give Handrail the session's DBUS_SESSION_BUS_ADDRESS.")

    /// Sends calls without waiting for earlier replies. Gives each reply's first value, or a list if it has several.
    func ask(_ calls: [BusCall], by deadline: Deadline) throws -> [BusValue] {
      var replies = [BusValue](repeating: .failed, count: calls.count)
      var awaited: [UInt32: Int] = [:]
      var next = 0
      while true {
        while next < calls.count && awaited.count < Self.mostInFlight {
          if let serial = send(calls[next]) { awaited[serial] = next }
          next += 1
        }
        if awaited.isEmpty { return replies }
        if deadline.hasPassed { throw Desktop.Failure.timeout }
        guard library.readWrite(link, deadline.leftMs) != 0 else { throw Desktop.Failure.stale }
        while let message = library.nextMessage(link) {
          defer { library.releaseMessage(message) }
          guard let index = awaited.removeValue(forKey: library.replySerial(message)), library.kind(message) == 2 else {
            continue
          }
          let values = withIterator { iterator in
            library.startReading(message, iterator)
            return read(iterator)
          }
          replies[index] = values.count == 1 ? values[0] : .list(values)
        }
      }
    }

    func ask(_ call: BusCall, by deadline: Deadline) throws -> BusValue { try ask([call], by: deadline)[0] }

    /// Our end of the connection as an argument, if the peer takes descriptors. That is known once it has answered.
    func ownEnd(by deadline: Deadline) throws -> [BusCall.Argument] {
      _ = try ask(BusCall.daemon.call("org.freedesktop.DBus.Peer", "Ping"), by: deadline)
      var end: Int32 = -1
      return library.canSend(link, Int32(UInt8(ascii: "h"))) != 0 && library.socket(link, &end) != 0
        ? [.descriptor(end)] : []
    }

    private func withIterator<Result>(_ body: (Raw) -> Result) -> Result {
      let iterator = Raw.allocate(byteCount: Self.iteratorBytes, alignment: 8)
      defer { iterator.deallocate() }
      return body(iterator)
    }

    private func send(_ call: BusCall) -> UInt32? {
      // libdbus aborts on a malformed name, and names come from other apps.
      guard library.isName(call.object.name, nil) != 0, library.isPath(call.object.path, nil) != 0,
        let message = library.newCall(call.object.name, call.object.path, call.interface, call.member)
      else { return nil }
      defer { library.releaseMessage(message) }
      withIterator { iterator in
        library.startWriting(message, iterator)
        for argument in call.arguments { write(argument, iterator) }
      }
      var serial: UInt32 = 0
      return library.send(link, message, &serial) != 0 ? serial : nil
    }

    private func write(_ argument: BusCall.Argument, _ iterator: Raw) {
      func put<Value: BitwiseCopyable>(_ type: Unicode.Scalar, _ value: Value) {
        withUnsafePointer(to: value) { _ = library.append(iterator, Int32(type.value), $0) }
      }
      switch argument {
      case .int(let value): put("i", Int32(clamping: value))
      case .unsigned(let value): put("u", value)
      case .flag(let value): put("b", UInt32(value ? 1 : 0))
      case .double(let value): put("d", value)
      case .descriptor(let value): put("h", value)
      case .text(let value): value.withCString { put("s", $0) }
      case .variant(let signature, let value):
        withIterator { inner in
          guard library.openContainer(iterator, Int32(UInt8(ascii: "v")), signature, inner) != 0 else { return }
          write(value, inner)
          library.leave(iterator, inner)
        }
      }
    }

    private func read(_ iterator: Raw) -> [BusValue] {
      var values: [BusValue] = []
      while case let type = Unicode.Scalar(UInt8(truncatingIfNeeded: library.argumentType(iterator))), type != "\0" {
        var word: UInt64 = 0
        switch type {
        case "a", "r", "e", "v":
          let items = withIterator { inner in
            library.enter(iterator, inner)
            return read(inner)
          }
          values.append(type == "v" ? items.first ?? .failed : .list(items))
        case "s", "o":
          library.read(iterator, &word)
          values.append(.text(CText(bitPattern: UInt(word)).map { String(cString: $0) } ?? ""))
        case "i", "u", "b", "d":
          library.read(iterator, &word)
          let whole = type == "i" ? Double(Int32(truncatingIfNeeded: word)) : Double(word)
          values.append(.number(type == "d" ? Double(bitPattern: word) : whole))
        default: values.append(.failed)
        }
        _ = library.advance(iterator)
      }
      return values
    }
  }
#endif
