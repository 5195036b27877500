// Programs on pipes, on Linux. Elsewhere these symbols are absent, and Deno starts such programs.
#if os(Linux)
  import HandrailShims

  /// Callers hold a handle, so they can name no other pid.
  private struct Child {
    /// Our ends of its pipes, by the number that it knows each as, and at `exitEnd` the process itself.
    var ends: [Int32: Int32] = [:]
    /// Set until the exit status is taken.
    var pid: pid_t?
    /// Its ends of its output pipes. We hold them too until it exits, or their closing would wake us just before that.
    var held: [Int32] = []
  }

  private let exitEnd: Int32 = -1
  private let mostDescriptors = 512
  private let children = Locked<(open: [Int32: Child], lastHandle: Int32)>(([:], 0))
  private let poller = shim_poller()

  /// The handle is freed with its last end.
  private func withChild(_ handle: Int32, _ body: (inout Child) -> Int32) -> Int32 {
    guard Seal.runsPrograms else { return -EPERM }
    return children.withLock { children in
      guard var child = children.open[handle] else { return -EBADF }
      defer { children.open[handle] = child.ends.isEmpty ? nil : child }
      return body(&child)
    }
  }

  private func closeEnd(_ child: inout Child, _ end: Int32) {
    guard let descriptor = child.ends.removeValue(forKey: end) else { return }
    shim_poller_remove(poller, descriptor)
    close(descriptor)
  }

  /// What a child gets as one of its descriptors, if not one of the caller's own.
  private enum Source: Int32 {
    case closed = -1
    case nothing = -2
    case input = -3
    case output = -4
  }

  /// Starts a session leader, writes its pid and gives its handle. `command` is the folder, then the arguments.
  /// `sources` has an entry for each of its descriptors. It first joins `namespaces`, which are descriptors too.
  @_cdecl("handrail_child_spawn")
  public func spawnChild(
    command: UnsafePointer<UInt8>?, commandLength: Int, environment: UnsafePointer<UInt8>?, environmentLength: Int,
    sources: UnsafePointer<Int32>?, count: Int, namespaces: UnsafePointer<Int32>?, namespaceCount: Int,
    started: UnsafeMutablePointer<Int32>?
  ) -> Int32 {
    guard Seal.runsPrograms else { return -EPERM }
    guard let command = cStrings(command, commandLength), command.count > 2, let folder = command[0],
      command[1]?.pointee == CChar(UInt8(ascii: "/")),
      let environment = cStrings(environment, environmentLength), let sources, let started,
      (3...mostDescriptors).contains(count), (0...8).contains(namespaceCount), namespaces != nil || namespaceCount == 0
    else { return -EINVAL }
    var child = Child()
    var lent: [Int32] = []
    defer { for descriptor in lent { close(descriptor) } }

    let result = answer {
      let handle = children.withLock { children in
        repeat {
          children.lastHandle = children.lastHandle % 0x7fff_fff0 + 1
        } while children.open[children.lastHandle] != nil
        return children.lastHandle
      }
      let given: [Int32] = try (0..<count).map { index in
        guard let source = Source(rawValue: sources[index]), source != .closed else { return sources[index] }
        if source == .nothing {
          let null = try attempt { open("/dev/null", O_RDONLY | O_CLOEXEC) }
          lent.append(null)
          return null
        }
        var ends: [Int32] = [-1, -1]
        try attempt { shim_pipe(&ends) }
        let (ours, theirs) = source == .output ? (ends[0], ends[1]) : (ends[1], ends[0])
        child.ends[Int32(index)] = ours
        if source == .output { child.held.append(theirs) } else { lent.append(theirs) }
        _ = fcntl(ours, F_SETFL, O_NONBLOCK)
        if source == .output { try attempt { shim_poller_add(poller, ours, handle, 0) } }
        return theirs
      }
      var pid: pid_t = 0
      let failure = shim_spawn_child(
        &pid, Array(command.dropFirst()), environment, folder, given, Int32(count), namespaces, Int32(namespaceCount))
      guard failure == 0 else { throw FileFailure(code: failure) }
      child.pid = pid
      let process = try attempt { shim_process_descriptor(pid) }
      child.ends[exitEnd] = process
      try attempt { shim_poller_add(poller, process, handle, 0) }
      children.withLock { $0.open[handle] = child }
      started.pointee = pid
      return Int(handle)
    }
    if result < 0 {
      for end in child.ends.keys { closeEnd(&child, end) }
      lent += child.held
      if let pid = child.pid, kill(pid, SIGKILL) == 0 { _ = systemCall { waitpid(pid, nil, 0) } }
    }
    return result
  }

  /// Takes waiting output, or fails with `EAGAIN`. At its end, gives 0 and closes the pipe.
  @_cdecl("handrail_child_read")
  public func readChild(handle: Int32, end: Int32, buffer: UnsafeMutableRawPointer?, length: Int) -> Int32 {
    withChild(handle) { child in
      guard end != exitEnd, let descriptor = child.ends[end], let buffer, length > 0 else { return -EINVAL }
      let count = Int32(clamping: systemCall { read(descriptor, buffer, length) })
      if count <= 0, count != -EAGAIN { closeEnd(&child, end) }
      return count
    }
  }

  /// Writes as much as fits. After `EAGAIN`, the wait reports the child when there is room.
  @_cdecl("handrail_child_write")
  public func writeChild(handle: Int32, end: Int32, buffer: UnsafeRawPointer?, length: Int) -> Int32 {
    withChild(handle) { child in
      guard end != exitEnd, let descriptor = child.ends[end], let buffer, length > 0 else { return -EINVAL }
      let count = Int32(clamping: systemCall { write(descriptor, buffer, length) })
      return count == -EAGAIN && shim_poller_add(poller, descriptor, handle, 1) != 0 ? -errno : count
    }
  }

  /// Closes one pipe.
  @_cdecl("handrail_child_close")
  public func closeChild(handle: Int32, end: Int32) -> Int32 {
    withChild(handle) { child in
      guard end != exitEnd else { return -EINVAL }
      closeEnd(&child, end)
      return 0
    }
  }

  /// Takes the wait status, or fails with `EAGAIN` while it runs.
  @_cdecl("handrail_child_reap")
  public func reapChild(handle: Int32) -> Int32 {
    withChild(handle) { child in
      guard let pid = child.pid else { return -ECHILD }
      var status: Int32 = 0
      let found = systemCall { waitpid(pid, &status, WNOHANG) }
      guard found != 0 else { return -EAGAIN }
      child.pid = nil
      closeEnd(&child, exitEnd)
      while let descriptor = child.held.popLast() { close(descriptor) }
      return found < 0 ? found : status & 0xffff
    }
  }

  /// Waits on every child with one thread. Writes the handles that have output, room or an exit, and gives their count.
  @_cdecl("handrail_child_wait")
  public func waitForChildren(handles: UnsafeMutablePointer<Int32>?, capacity: Int, milliseconds: Int32) -> Int32 {
    guard Seal.runsPrograms else { return -EPERM }
    guard let handles, capacity > 0, (0...60_000).contains(milliseconds) else { return -EINVAL }
    return systemCall { shim_poller_wait(poller, handles, Int32(clamping: capacity), milliseconds) }
  }
#endif
