#if os(Linux)
  struct XWindow {
    var listed: Desktop.Window
    /// The X window itself: without the window manager's frame, and with any shadow that the app draws.
    var client: Desktop.Rect
    /// The two parts of `WM_CLASS`.
    var names: [String]
    var isDialog, isModal: Bool
  }

  extension XConnection {
    static let managerMs: UInt32 = 15_000
    private static let windowProperties = [
      "_NET_WM_NAME", "WM_NAME", "WM_CLASS", "_NET_WM_PID", "_NET_FRAME_EXTENTS", "_GTK_FRAME_EXTENTS",
      "_NET_WM_WINDOW_TYPE", "_NET_WM_STATE", "WM_WINDOW_ROLE", "WM_TRANSIENT_FOR",
    ]

    /// From front to back: menus and tooltips, which no window manager handles, and then the managed windows.
    func windows() throws -> [XWindow] {
      let tops = try ask(.children(root)).words
      let managed = try words(root, "_NET_CLIENT_LIST_STACKING")
      let shown = try zip(tops, ask(tops.map(XRequest.attributes))).filter { $1.u8(26) == 2 && $1.u16(12) == 1 }
      let popups = shown.filter { $1.u8(27) == 1 }.map(\.0)
      let plain = try managed.isEmpty && !isManaged() ? shown.map(\.0).filter { !popups.contains($0) } : managed
      let ids = Array((plain + popups).reversed())

      let properties = try Self.windowProperties.map(atom)
      // The server knows which process made a window. `_NET_WM_PID` is only the app's word, and is wrong in containers.
      let resources = try opcode("X-Resource")
      let replies = try ask(
        ids.flatMap { id -> [XRequest] in
          let owner = resources.map { XRequest($0, 4, [1, id, 2]) } ?? .focus
          return [.attributes(id), .geometry(id), .origin(id, in: root), owner] + properties.map { .property(id, $0) }
        })
      let layers = try [atom("_NET_WM_WINDOW_TYPE_DESKTOP"): -1, atom("_NET_WM_WINDOW_TYPE_DOCK"): 1]
      let (dialog, modal) = try (atom("_NET_WM_WINDOW_TYPE_DIALOG"), atom("_NET_WM_STATE_MODAL"))
      let each = properties.count + 4
      return ids.enumerated().compactMap { index, id in
        let about = Array(replies[index * each..<(index + 1) * each])
        let client = Desktop.Rect(about[2].i16(12), about[2].i16(14), about[1].u16(16), about[1].u16(18))
        guard client.width > 1, client.height > 1 else { return nil }
        let margin = { (side: Int) in Double(about[8].u32(32 + 4 * side) - about[9].u32(32 + 4 * side)) }
        let frame = Desktop.Rect(
          x: client.x - margin(0), y: client.y - margin(2), width: client.width + margin(0) + margin(1),
          height: client.height + margin(2) + margin(3))
        var listed = Desktop.Window(
          id: UInt32(id), pid: Int32(clamping: about[3].u32(44) > 0 ? about[3].u32(44) : about[7].u32(32)),
          title: String(decoding: about[4].value.isEmpty ? about[5].value : about[4].value, as: UTF8.self),
          frame: frame, layer: popups.contains(id) ? 2 : layers[about[10].u32(32)] ?? 0, onScreen: about[0].u8(26) == 2)
        let names = about[6].value.split(separator: 0).map { String(decoding: $0, as: UTF8.self) }
        let (isDialog, isModal) = (about[10].u32(32) == dialog, about[11].words.contains(modal))
        listed.dialog = isDialog || isModal || !about[13].value.isEmpty
        listed.kinds = names + [String(decoding: about[12].value, as: UTF8.self)].compactMap(\.nonEmpty)
        return XWindow(listed: listed, client: client, names: names, isDialog: isDialog, isModal: isModal)
      }
    }

    private func isManaged() throws -> Bool { try !words(root, "_NET_SUPPORTING_WM_CHECK").isEmpty }

    func activeWindow() throws -> Int { try words(root, "_NET_ACTIVE_WINDOW").first ?? ask(.focus).u32(8) }

    func screenFrame() throws -> Desktop.Rect {
      let geometry = try ask(.geometry(root))
      return Desktop.Rect(0, 0, geometry.u16(16), geometry.u16(18))
    }

    func displays() throws -> [Desktop.Display] {
      var monitors: [(name: String, frame: Desktop.Rect, primary: Bool)] = []
      if let randr = try opcode("RANDR", greeting: [1, 5]) {
        let reply = try ask(XRequest(randr, 42, [root, 1]))
        var at = 32
        for _ in 0..<min(reply.u32(12), 64) {
          let frame = Desktop.Rect(reply.i16(at + 8), reply.i16(at + 10), reply.u16(at + 12), reply.u16(at + 14))
          monitors.append((try names(of: [reply.u32(at)])[0], frame, reply.u8(at + 4) == 1))
          at += 24 + 4 * reply.u16(at + 6)
        }
      }
      if monitors.isEmpty { monitors = [("screen", try screenFrame(), true)] }
      let work = try words(root, "_NET_WORKAREA")
      let main = monitors.firstIndex(where: \.primary) ?? 0
      return monitors.enumerated().map { index, monitor in
        let visible = work.count < 4 ? nil : monitor.frame.overlap(Desktop.Rect(work[0], work[1], work[2], work[3]))
        return Desktop.Display(
          id: UInt32(index + 1), name: monitor.name, frame: monitor.frame, visibleFrame: visible ?? monitor.frame,
          scale: 1, main: index == main)
      }
    }

    /// Sends the window manager one of the messages of EWMH.
    private func request(_ name: String, for window: Int, _ values: [Int]) throws {
      try tell(.event(to: root, mask: 0x180000, [33 | 32 << 8, window, atom(name)] + values))
    }

    /// A window manager reads the whole keyboard again for each key that typing borrowed, which can take it seconds.
    /// It answers a question about a frame only after all earlier events.
    func waitForManager(ms: UInt32 = managerMs) throws {
      let question = "_NET_REQUEST_FRAME_EXTENTS"
      guard try isManaged(), try words(root, "_NET_SUPPORTED").contains(atom(question)) else { return }
      let window = try newWindow()
      try request(question, for: window, [])
      _ = try event(by: Deadline(ms: ms)) { $0.kind == 28 && $0.u32(4) == window }
      try tell(XRequest(4, 0, [window]))
    }

    func change(_ window: XWindow, _ change: Desktop.WindowRequest.Change, frame: Desktop.Rect?) throws {
      let id = Int(window.listed.id)
      // Requests that say they come from a pager are taken as the user's own.
      let pager = 2
      try waitForManager()
      switch change {
      case .raise, .restore:
        if try isManaged() { return try request("_NET_ACTIVE_WINDOW", for: id, [pager]) }
        try tell(XRequest(12, 0, [id, 0x40, 0]), XRequest(42, 1, [id, 0]))
      case .minimize: try request("WM_CHANGE_STATE", for: id, [3])
      case .close: try request("_NET_CLOSE_WINDOW", for: id, [0, pager])
      case .enterFullScreen, .exitFullScreen:
        let state = try atom("_NET_WM_STATE_FULLSCREEN")
        try request("_NET_WM_STATE", for: id, [change == .enterFullScreen ? 1 : 0, state, 0, pager])
      case .frame:
        guard let frame else { return }
        let (old, client) = (window.listed.frame, window.client)
        let place = [(frame.x + client.x - old.x).whole, (frame.y + client.y - old.y).whole]
        let size = [(frame.width + client.width - old.width).whole, (frame.height + client.height - old.height).whole]
        guard try isManaged() else { return try tell(XRequest(12, 0, [id, 0xf] + place + size)) }
        let maximized = try [atom("_NET_WM_STATE_MAXIMIZED_VERT"), atom("_NET_WM_STATE_MAXIMIZED_HORZ")]
        try request("_NET_WM_STATE", for: id, [0] + maximized + [pager])
        let staticGravity = 10
        try request("_NET_MOVERESIZE_WINDOW", for: id, [staticGravity | 0xf00 | pager << 12] + place + size)
      }
    }

    func capture(_ area: Desktop.Rect, cursor: Bool) throws -> Pixels {
      let (x, y, width, height) = (area.x.whole, area.y.whole, area.width.whole, area.height.whole)
      guard Pixels.fits(width, height),
        case (let depth, var bytes)? = try image(x: x, y: y, width: width, height: height)
      else {
        throw Desktop.Failure("UI_REGION_OUTSIDE_DISPLAYS", "The area is not on the screen")
      }
      guard depth == 24 || depth == 32, bytes.count == width * height * 4 else {
        throw Desktop.Failure("UI_SCREENSHOT_UNSUPPORTED", "Only a screen of 24-bit colour can be captured")
      }
      if cursor, let fixes = try opcode("XFIXES", greeting: [4, 0]) {
        let image = try ask(XRequest(fixes, 4))
        let (left, top) = (image.i16(8) - image.u16(16) - x, image.i16(10) - image.u16(18) - y)
        for index in 0..<image.u16(12) * image.u16(14) {
          let (column, row, from) = (left + index % image.u16(12), top + index / image.u16(12), 32 + index * 4)
          guard (0..<width).contains(column), (0..<height).contains(row) else { continue }
          for channel in 0..<3 {
            let at = (row * width + column) * 4 + channel
            bytes[at] = UInt8(clamping: image.u8(from + channel) + Int(bytes[at]) * (255 - image.u8(from + 3)) / 255)
          }
        }
      }
      return try Pixels(width: width, height: height, bytes: bytes)
    }
  }
#endif
