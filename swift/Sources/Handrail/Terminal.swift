import HandrailShims

/// A terminal pair and the program that leads it. Callers hold a handle, so they can name no other descriptor or pid.
struct Terminal {
  let master: Int32
  /// Kept open because macOS answers size and mode requests only on this end.
  let slave: Int32
  /// Set from the start until the exit status is taken, which is as long as the pid cannot be reused.
  var leader: pid_t?
}

struct Terminals {
  var open: [Int32: Terminal] = [:]
  var lastHandle: Int32 = 0

  static let shared = Locked(Terminals())
}

private func withTerminal(_ handle: Int32, _ body: (inout Terminal) -> Int32) -> Int32 {
  guard Seal.runsPrograms else { return -EPERM }
  return Terminals.shared.withLock { terminals in
    guard var terminal = terminals.open[handle] else { return -EBADF }
    defer { terminals.open[handle] = terminal }
    return body(&terminal)
  }
}

private func windowSize(_ columns: Int32, _ rows: Int32) -> winsize? {
  let range: ClosedRange<Int32> = 1...0x7fff
  guard range.contains(columns), range.contains(rows) else { return nil }
  return winsize(ws_row: UInt16(rows), ws_col: UInt16(columns), ws_xpixel: 0, ws_ypixel: 0)
}

/// Gives a new terminal's handle.
@_cdecl("handrail_terminal_open")
public func openTerminal(columns: Int32, rows: Int32) -> Int32 {
  guard Seal.runsPrograms else { return -EPERM }
  guard let size = windowSize(columns, rows) else { return -EINVAL }
  return Terminals.shared.withLock { terminals in
    guard terminals.lastHandle < .max else { return -EMFILE }
    var (master, slave): (Int32, Int32) = (-1, -1)
    let failure = shim_open_terminal(&master, &slave, size.ws_col, size.ws_row)
    guard failure == 0 else { return -failure }
    _ = fcntl(master, F_SETFL, O_NONBLOCK)
    var modes = termios()
    if tcgetattr(slave, &modes) == 0 {
      modes.c_iflag |= tcflag_t(IUTF8)
      tcsetattr(slave, TCSANOW, &modes)
    }
    terminals.lastHandle += 1
    terminals.open[terminals.lastHandle] = Terminal(master: master, slave: slave)
    return terminals.lastHandle
  }
}

/// Writes the device's path, and gives its length.
@_cdecl("handrail_terminal_name")
public func terminalName(handle: Int32, buffer: UnsafeMutablePointer<CChar>?, length: Int) -> Int32 {
  withTerminal(handle) { terminal in
    guard let buffer, length > 0 else { return -EINVAL }
    let failure = ttyname_r(terminal.slave, buffer, length)
    return failure == 0 ? Int32(clamping: strlen(buffer)) : -failure
  }
}

/// Starts a session leader on the terminal, and gives its pid. `command` is the folder, then the arguments.
/// The terminal does not control it until it opens the device.
@_cdecl("handrail_terminal_spawn")
public func spawnOnTerminal(
  handle: Int32, command: UnsafePointer<UInt8>?, commandLength: Int,
  environment: UnsafePointer<UInt8>?, environmentLength: Int
) -> Int32 {
  withTerminal(handle) { terminal in
    guard terminal.leader == nil else { return -EBUSY }
    guard let command = cStrings(command, commandLength), command.count > 2, let folder = command[0],
      let environment = cStrings(environment, environmentLength)
    else { return -EINVAL }
    var pid: pid_t = 0
    let result = -shim_spawn_leader(&pid, Array(command.dropFirst()), environment, folder, terminal.slave)
    guard result == 0 else { return result }
    terminal.leader = pid
    return pid
  }
}

/// Takes waiting output, or fails with `EAGAIN`.
@_cdecl("handrail_terminal_read")
public func readTerminal(handle: Int32, buffer: UnsafeMutableRawPointer?, length: Int) -> Int32 {
  withTerminal(handle) { terminal in
    guard let buffer, length > 0 else { return -EINVAL }
    return Int32(clamping: systemCall { read(terminal.master, buffer, length) })
  }
}

/// Types as much as fits, or fails with `EAGAIN`.
@_cdecl("handrail_terminal_write")
public func writeTerminal(handle: Int32, buffer: UnsafeRawPointer?, length: Int) -> Int32 {
  withTerminal(handle) { terminal in
    guard let buffer, length > 0 else { return -EINVAL }
    return Int32(clamping: systemCall { write(terminal.master, buffer, length) })
  }
}

/// Gives the size that the kernel then reports, as `columns << 16 | rows`.
@_cdecl("handrail_terminal_resize")
public func resizeTerminal(handle: Int32, columns: Int32, rows: Int32) -> Int32 {
  withTerminal(handle) { terminal in
    guard var size = windowSize(columns, rows) else { return -EINVAL }
    let ends = [terminal.slave, terminal.master]
    guard ends.contains(where: { ioctl($0, UInt(TIOCSWINSZ), &size) == 0 && ioctl($0, UInt(TIOCGWINSZ), &size) == 0 })
    else { return -errno }
    return Int32(size.ws_col & 0x7fff) << 16 | Int32(size.ws_row)
  }
}

/// Gives 1 while the kernel collects input into lines, and 0 while the program takes it raw.
@_cdecl("handrail_terminal_is_canonical")
public func isTerminalCanonical(handle: Int32) -> Int32 {
  withTerminal(handle) { terminal in
    var modes = termios()
    guard tcgetattr(terminal.slave, &modes) == 0 || tcgetattr(terminal.master, &modes) == 0 else { return -errno }
    return modes.c_lflag & tcflag_t(ICANON) == 0 ? 0 : 1
  }
}

/// Signals the terminal's foreground group, or else the group that leads its session. Gives the group.
@_cdecl("handrail_terminal_signal")
public func signalTerminal(handle: Int32, signal: Int32, foreground: Bool) -> Int32 {
  withTerminal(handle) { terminal in
    guard let leader = terminal.leader else { return -ESRCH }
    let found = foreground ? tcgetpgrp(terminal.master) : tcgetsid(terminal.master)
    let group = found > 1 ? found : leader
    return killpg(group, signal) == 0 ? group : -errno
  }
}

/// Takes the leader's wait status, or fails with `EAGAIN` while it runs.
@_cdecl("handrail_terminal_reap")
public func reapTerminal(handle: Int32) -> Int32 {
  withTerminal(handle) { terminal in
    guard let leader = terminal.leader else { return -ECHILD }
    var status: Int32 = 0
    let pid = systemCall { waitpid(leader, &status, WNOHANG) }
    guard pid != 0 else { return -EAGAIN }
    terminal.leader = nil
    return pid < 0 ? pid : status & 0xffff
  }
}

/// Hangs the terminal up and frees its handle.
@_cdecl("handrail_terminal_close")
public func closeTerminal(handle: Int32) -> Int32 {
  guard let terminal = Terminals.shared.withLock({ $0.open.removeValue(forKey: handle) }) else { return -EBADF }
  close(terminal.master)
  close(terminal.slave)
  return 0
}
