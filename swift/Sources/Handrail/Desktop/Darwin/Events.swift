#if canImport(AppKit)
  import AppKit
  import Carbon

  /// Posts input, to the whole session or to one process.
  struct Events {
    private static let modifiers: [Desktop.Modifier: (flag: CGEventFlags, key: CGKeyCode)] = [
      .command: (.maskCommand, 0x37), .shift: (.maskShift, 0x38), .option: (.maskAlternate, 0x3A),
      .control: (.maskControl, 0x3B), .function: (.maskSecondaryFn, 0x3F),
    ]
    /// Apps drop characters that come faster.
    private static let characterMs: UInt16 = 4

    let request: Desktop.PostRequest
    /// Of its own, so that keys which the user holds do not mix in.
    private let source = CGEventSource(stateID: .privateState)

    init(_ request: Desktop.PostRequest) { self.request = request }

    /// Every event is made before the first is sent, so a bad one leaves no key or button down.
    func post() throws {
      for (event, pauseMs) in try request.events.flatMap(expand) {
        if let pid = request.pid {
          event.setIntegerValueField(.eventTargetUnixProcessID, value: Int64(pid))
          event.postToPid(pid)
        } else {
          event.post(tap: .cghidEventTap)
        }
        if pauseMs > 0 { usleep(UInt32(pauseMs) * 1000) }
      }
    }

    private func needed<Value>(_ value: Value?) throws -> Value {
      guard let value else { throw Desktop.Failure("UI_INVALID_INPUT", "macOS cannot make this event") }
      return value
    }

    private func expand(_ input: Desktop.InputEvent) throws -> [(CGEvent, UInt16)] {
      let pauseMs = input.pauseMs ?? 0
      switch input.kind {
      case .move, .down, .up, .drag: return [(try mouse(input), pauseMs)]
      case .catchUp: return []
      case .scroll: return [(try scroll(input), pauseMs)]
      case .keyDown, .keyUp:
        let events = try stroke(input)
        return events.enumerated().map { ($0.element, $0.offset == events.count - 1 ? pauseMs : 1) }
      case .text:
        return try needed(input.text).unicodeScalars.flatMap { scalar -> [(CGEvent, UInt16)] in
          let units = Array(String(scalar).utf16)
          let (down, up) = (try key(0, down: true, []), try key(0, down: false, []))
          for event in [down, up] { event.keyboardSetUnicodeString(stringLength: units.count, unicodeString: units) }
          return [(down, 0), (up, max(pauseMs, Self.characterMs))]
        }
      }
    }

    private func key(_ code: CGKeyCode, down: Bool, _ flags: CGEventFlags) throws -> CGEvent {
      let event = try needed(CGEvent(keyboardEventSource: source, virtualKey: code, keyDown: down))
      event.flags = flags
      return event
    }

    /// The modifiers are real key events too, because file panels ignore the flags alone.
    private func stroke(_ input: Desktop.InputEvent) throws -> [CGEvent] {
      let code = CGKeyCode(try needed(input.key?.code))
      let held = (input.modifiers ?? []).compactMap { Self.modifiers[$0] }
      let flags = { (count: Int) in CGEventFlags(held.prefix(count).map { $0.flag }) }
      if input.kind == .keyDown {
        let presses = try held.indices.map { try key(held[$0].key, down: true, flags($0 + 1)) }
        return presses + [try key(code, down: true, flags(held.count))]
      }
      let releases = try held.indices.reversed().map { try key(held[$0].key, down: false, flags($0)) }
      return [try key(code, down: false, flags(held.count))] + releases
    }

    private func mouse(_ input: Desktop.InputEvent) throws -> CGEvent {
      let (at, isRight) = (try needed(input.at), input.button == .right)
      let type: CGEventType
      switch input.kind {
      case .down: type = isRight ? .rightMouseDown : .leftMouseDown
      case .up: type = isRight ? .rightMouseUp : .leftMouseUp
      case .drag: type = isRight ? .rightMouseDragged : .leftMouseDragged
      default: type = .mouseMoved
      }
      let place = CGPoint(x: at.x, y: at.y)
      let event = try needed(
        CGEvent(
          mouseEventSource: source, mouseType: type, mouseCursorPosition: place, mouseButton: isRight ? .right : .left))
      event.setIntegerValueField(.mouseEventClickState, value: Int64(input.clicks ?? 0))
      return aimed(event)
    }

    private func scroll(_ input: Desktop.InputEvent) throws -> CGEvent {
      let (at, delta) = (try needed(input.at), try needed(input.delta))
      let event = try needed(
        CGEvent(
          scrollWheelEvent2Source: source, units: .pixel, wheelCount: 2, wheel1: Int32(delta.y.whole),
          wheel2: Int32(delta.x.whole), wheel3: 0))
      event.location = CGPoint(x: at.x, y: at.y)
      return aimed(event)
    }

    /// An event that goes straight to a process skips the window server's hit test, so it must name its window.
    private func aimed(_ event: CGEvent) -> CGEvent {
      event.flags = []
      guard request.pid != nil, let window = request.windowId else { return event }
      event.setIntegerValueField(.mouseEventWindowUnderMousePointer, value: Int64(window))
      event.setIntegerValueField(.mouseEventWindowUnderMousePointerThatCanHandleThisEvent, value: Int64(window))
      return event
    }

    /// The layout that shortcuts use: the current one, or with a Russian or Chinese one, the latest Latin one.
    /// The system traps if it is asked off the main thread, so there this is empty.
    static func layout() -> [String: Int] {
      guard Thread.isMainThread,
        let source = TISCopyCurrentASCIICapableKeyboardLayoutInputSource()?.takeRetainedValue(),
        let property = TISGetInputSourceProperty(source, kTISPropertyUnicodeKeyLayoutData),
        let bytes = CFDataGetBytePtr(Unmanaged<CFData>.fromOpaque(property).takeUnretainedValue())
      else { return [:] }
      let layout = UnsafeRawPointer(bytes).assumingMemoryBound(to: UCKeyboardLayout.self)
      var codes: [String: Int] = [:]
      withExtendedLifetime(source) {
        // The keypad's codes come after these.
        for code in 0...0x32 {
          var (deadKeys, length, units) = (UInt32(0), 0, [UInt16](repeating: 0, count: 4))
          let status = UCKeyTranslate(
            layout, UInt16(code), UInt16(kUCKeyActionDisplay), 0, UInt32(LMGetKbdType()),
            UInt32(kUCKeyTranslateNoDeadKeysMask), &deadKeys, 4, &length, &units)
          if status == 0, length > 0 { codes[String(decoding: units.prefix(length), as: UTF16.self)] = code }
        }
      }
      return codes
    }
  }
#endif
