#if os(Linux)
  /// Posts one batch of events through XTest. A character that the layout lacks borrows an unused key code.
  final class XInput {
    private enum Fake: Int { case keyDown = 2, keyUp, buttonDown, buttonUp, motion }
    private static let pixelsPerNotch = 40.0
    private static let mostNotches = 500
    private static let shift = 0xffe1
    /// Command is Control here, so that a shortcut means the same on both systems.
    private static let modifiers: [Desktop.Modifier: Int] = [
      .shift: shift, .control: 0xffe3, .command: 0xffe3, .option: 0xffe9,
    ]

    private let x: XConnection
    private let xtest: Int
    private var layout: [Int: (code: Int, shifted: Bool)] = [:]
    private var spare: [Int] = []
    private var borrowed: [Int: Int] = [:]
    private var isLoaded = false
    private var restoreLocks: XRequest?

    init(_ x: XConnection) throws {
      guard let xtest = try x.opcode("XTEST") else {
        throw Desktop.Failure("UI_POST_EVENTS_PERMISSION_REQUIRED", "The X server lacks the XTEST extension")
      }
      (self.x, self.xtest) = (x, xtest)
    }

    func post(_ events: [Desktop.InputEvent]) throws {
      defer { try? restore() }
      // A click passes through the window manager and a key does not, so later keys could overtake it.
      let clicks = events.contains { $0.kind == .down || $0.kind == .scroll }
      if clicks { try x.waitForManager() }
      defer { if clicks { try? x.waitForManager(ms: 1000) } }
      for event in events {
        let rest = Int(event.pauseMs ?? 0)
        if let at = event.at { try fake(.motion, 0, at: XRequest.pair(min(at.x.whole, 32767), min(at.y.whole, 32767))) }
        switch event.kind {
        case .move, .drag: break
        case .down, .up: try fake(event.kind == .down ? .buttonDown : .buttonUp, event.button == .right ? 3 : 1)
        case .scroll:
          try scroll(event.delta?.y ?? 0, buttons: (4, 5))
          try scroll(event.delta?.x ?? 0, buttons: (6, 7))
        case .keyDown, .keyUp: try press(event)
        case .catchUp: try waitForApp()
        case .text:
          let keysyms = (event.text ?? "").unicodeScalars.map {
            Int($0.value < 0x100 ? $0.value : 0x100_0000 | $0.value)
          }
          for (index, keysym) in keysyms.enumerated() {
            let codes = try codes(for: keysym, upcoming: keysyms[index...])
            for code in codes { try fake(.keyDown, code) }
            for code in codes.reversed() { try fake(.keyUp, code) }
            pause(ms: rest)
          }
          continue
        }
        pause(ms: rest)
      }
    }

    private func fake(_ kind: Fake, _ detail: Int, at: Int = 0) throws {
      try x.tell(XRequest(xtest, 2, [kind.rawValue | detail << 8, 0, kind == .motion ? x.root : 0, 0, 0, at, 0, 0]))
    }

    private func scroll(_ pixels: Double, buttons: (back: Int, forth: Int)) throws {
      for _ in 0..<min((abs(pixels) / Self.pixelsPerNotch).rounded(.up).whole, Self.mostNotches) {
        for kind in [Fake.buttonDown, .buttonUp] { try fake(kind, pixels > 0 ? buttons.back : buttons.forth) }
      }
    }

    private func press(_ event: Desktop.InputEvent) throws {
      let keysyms =
        (event.modifiers ?? []).compactMap { Self.modifiers[$0] } + [event.key?.keysym].compactMap { $0.map(Int.init) }
      var held: [Int] = []
      for code in try keysyms.flatMap({ try codes(for: $0) }) + [event.key?.code].compactMap({ $0.map(Int.init) })
      where !held.contains(code) { held.append(code) }
      for code in event.kind == .keyDown ? held : held.reversed() {
        try fake(event.kind == .keyDown ? .keyDown : .keyUp, code)
      }
    }

    /// Reads the first layout, and until `restore` makes it the current one, with Caps Lock off.
    private func load() throws {
      isLoaded = true
      let map = try x.ask(XRequest(101, 0, [x.keycodes.lowerBound | x.keycodes.count << 8]))
      let (keysyms, each) = (map.words, map.u8(1))
      guard each >= 2, keysyms.count >= each * x.keycodes.count else { return }
      for level in [1, 0] {
        for (index, code) in x.keycodes.enumerated().reversed() {
          layout[keysyms[index * each + level]] = (code, level == 1)
        }
      }
      // Chromium ignores key code 8.
      spare = x.keycodes.enumerated().filter { index, code in
        code > 8 && keysyms[index * each..<(index + 1) * each].allSatisfy { $0 == 0 }
      }.map(\.element)
      guard let xkb = try x.opcode("XKEYBOARD", greeting: [1]) else { return }
      let (keyboard, capsLock) = (0x100, 2)
      let state = try x.ask(XRequest(xkb, 4, [keyboard]))
      let (caps, group) = (state.u8(11) & capsLock, state.u8(13))
      let locks = { (caps: Int, group: Int) in
        XRequest(xkb, 5, [keyboard | capsLock << 16 | caps << 24, 1 | group << 8, 0])
      }
      guard caps != 0 || group != 0 else { return }
      restoreLocks = locks(caps, group)
      try x.tell(locks(0, 0))
    }

    /// The keys to hold for a keysym. Borrowing is slow, so it provides for those that come next as well.
    private func codes(for keysym: Int, upcoming: ArraySlice<Int> = []) throws -> [Int] {
      if !isLoaded { try load() }
      if let key = layout[keysym] { return (key.shifted ? [layout[Self.shift]?.code ?? 0] : []) + [key.code] }
      if borrowed[keysym] == nil {
        if !borrowed.isEmpty { try waitForApp() }
        var free = spare[...]
        borrowed = [:]
        for wanted in [keysym] + upcoming where layout[wanted] == nil && borrowed[wanted] == nil {
          guard let code = free.popLast() else { break }
          borrowed[wanted] = code
          try x.tell(XRequest(100, 1, [code | 2 << 8, wanted, wanted]))
        }
        try waitForApp()
      }
      guard let code = borrowed[keysym] else {
        throw Desktop.Failure("UI_HELPER_ERROR", "The keyboard has no unused key")
      }
      return [code]
    }

    /// An app looks a key up when it gets round to the event, so the map must not change before then.
    /// It answers a ping only after all earlier events.
    private func waitForApp() throws {
      let (window, ping) = try (x.activeWindow(), x.atom("_NET_WM_PING"))
      guard try x.words(window, "WM_PROTOCOLS").contains(ping) else { return pause(ms: 150) }
      let stamp = Int.random(in: 1..<1 << 30)
      let message = try [33 | 32 << 8, window, x.atom("WM_PROTOCOLS"), ping, stamp, window]
      // GTK answers to those who watch the root's children, and Qt to those who watch the root itself.
      try x.tell(.listen(x.root, mask: 0x80000 | 0x20000), .event(to: window, mask: 0, message))
      _ = try x.event(by: Deadline(ms: 3000)) { $0.kind == 33 && $0.u32(16) == stamp }
      try x.tell(.listen(x.root, mask: 0))
      // Some toolkits answer as they read the queue, a moment before they handle what was in it.
      pause(ms: 30)
    }

    private func restore() throws {
      if !borrowed.isEmpty {
        try waitForApp()
        for code in spare { try x.tell(XRequest(100, 1, [code | 2 << 8, 0, 0])) }
      }
      if let restoreLocks { try x.tell(restoreLocks) }
    }
  }
#endif
