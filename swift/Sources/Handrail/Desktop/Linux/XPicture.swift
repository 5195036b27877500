#if os(Linux)
  import HandrailShims

  /// Memory that the X server puts pictures in, which is several times quicker than sending them through the socket.
  final class SharedMemory {
    let id, size: Int
    let start: Raw

    /// Nothing if the system has none to give. Whether the server took it shows only when it is used.
    init?(size: Int, for x: XConnection, opcode: Int) throws {
      let closeOnExec: UInt32 = 1
      let file = memfd_create("picture", closeOnExec)
      guard file >= 0, ftruncate(file, size) == 0, let start = mmap(nil, size, PROT_READ, MAP_SHARED, file, 0),
        start != MAP_FAILED
      else {
        close(file)
        return nil
      }
      (self.start, self.size, id) = (start, size, x.newId())
      try x.tell(XRequest(opcode, 6, [id, 0]), passing: file)
    }

    deinit { munmap(start, size) }
  }

  extension XConnection {
    /// The depth and the pixels of a part of the screen, or nothing if it is not on the screen.
    func image(x: Int, y: Int, width: Int, height: Int) throws -> (depth: Int, bytes: [UInt8])? {
      let (place, size) = ([root, XRequest.pair(x, y), XRequest.pair(width, height), -1], width * height * 4)
      if let opcode = try opcode("MIT-SHM") {
        if shared?.size ?? 0 < size {
          if let shared { try tell(XRequest(opcode, 2, [shared.id])) }
          shared = try SharedMemory(size: size, for: self, opcode: opcode)
        }
        // A server on another machine has not taken the memory, and refuses.
        if let shared, case let reply = try ask(XRequest(opcode, 4, place + [2, shared.id, 0])), reply.u32(12) == size {
          return (reply.u8(1), Array(UnsafeRawBufferPointer(start: shared.start, count: size)))
        }
      }
      let reply = try ask(XRequest(73, 2, place))
      return reply.bytes.isEmpty ? nil : (reply.u8(1), Array(reply.bytes.dropFirst(32)))
    }
  }
#endif
