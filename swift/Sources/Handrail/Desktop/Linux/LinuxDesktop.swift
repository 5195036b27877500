#if os(Linux)
  /// The desktop over X11 and AT-SPI.
  final class LinuxDesktop: DesktopBackEnd {
    private static let interpreters = [
      "python", "perl", "ruby", "java", "wish", "tclsh", "gjs", "node", "electron", "mono",
    ]

    private let session: Locked<Desktop.Session>
    private let connections = Pool<XConnection>()
    private let accessibility: Accessibility
    private let textReader = TextReader()

    init() {
      let session = Locked(Desktop.Session())
      self.session = session
      accessibility = Accessibility {
        let session = session.withLock { $0 }
        let asked = try? Accessibility.address(onSession: session.bus ?? "unix:path=/run/user/\(getuid())/bus")
        if let address = asked?.nonEmpty { return address }
        let x = try XConnection(display: session.display)
        let published = try x.ask(.property(x.root, x.atom("AT_SPI_BUS"))).value
        guard !published.isEmpty else { throw Bus.unreachable }
        return String(decoding: published, as: UTF8.self)
      }
    }

    private func connect() throws -> XConnection { try XConnection(display: session.withLock { $0.display }) }

    private func withX<Result>(for use: String = "", _ body: (XConnection) throws -> Result) throws -> Result {
      try connections.borrow(use, make: connect) { x in
        _ = try x.event(by: Deadline(ms: 0)) { _ in false }
        return try body(x)
      }
    }

    func open(_ session: Desktop.Session) {
      // XCB takes the authority file from the environment alone.
      if let authority = session.authority { setenv("XAUTHORITY", authority, 1) }
      self.session.withLock { $0 = session }
    }

    func permissions(request: Bool) -> Desktop.Permissions {
      var problem: String?
      func works(_ probe: () throws -> Void) -> Bool {
        guard case .failure(let error) = Result(catching: probe) else { return true }
        problem = problem ?? (error as? Desktop.Failure).map { "\($0.error). \($0.hint ?? "")" }
        return false
      }
      let screen = works { _ = try pointer() }
      let input = works { _ = try withX(XInput.init) }
      let tree = works { _ = try accessibility.apps(of: -1, by: Deadline(ms: 3000)) }
      return .init(accessibility: tree, screen: screen, input: input, problem: problem)
    }

    func displays() throws -> [Desktop.Display] { try withX { try $0.displays() } }

    func windows() throws -> [Desktop.Window] { try withX { try $0.windows() }.map(\.listed) }

    func apps() throws -> [Desktop.App] {
      let (windows, active) = try withX { try ($0.windows(), $0.activeWindow()) }
      var seen: Set<Int32> = [0]
      return windows.map(\.listed.pid).filter { seen.insert($0).inserted }.map { pid in
        let own = windows.filter { $0.listed.pid == pid }
        let names = own.last { !$0.names.isEmpty }?.names ?? []
        let executable = Self.executable(of: pid)
        let program = executable?.split(separator: "/").last.map(String.init)
        let isScript = Self.interpreters.contains { program?.starts(with: $0) ?? true }
        return Desktop.App(
          pid: pid, name: (isScript ? names.first : nil) ?? program ?? "process \(pid)", bundleId: names.last,
          executable: executable, active: own.contains { $0.listed.id == active },
          hidden: !own.contains(where: \.listed.onScreen), background: !own.contains { $0.listed.layer == 0 })
      }
    }

    private static func executable(of pid: Int32) -> String? {
      let path = withUnsafeTemporaryAllocation(of: CChar.self, capacity: 4096) { buffer -> String in
        guard let start = buffer.baseAddress else { return "" }
        let length = readlink("/proc/\(pid)/exe", start, buffer.count)
        return String(decoding: buffer.prefix(max(length, 0)).map(UInt8.init(bitPattern:)), as: UTF8.self)
      }
      // An app that was updated while it ran is still that app.
      let replaced = " (deleted)"
      return (path.hasSuffix(replaced) ? String(path.dropLast(replaced.count)) : path).nonEmpty
    }

    func pointer() throws -> Desktop.Point {
      let reply = try withX { try $0.ask(.pointer($0.root)) }
      return .init(x: Double(reply.i16(16)), y: Double(reply.i16(18)))
    }

    func tree(_ request: Desktop.TreeRequest) throws -> Desktop.Tree {
      let windows = try withX { try $0.windows() }
      let starts =
        try request.root.map { [try accessibility.element($0)] }
        ?? accessibility.apps(of: request.pid, by: Deadline(ms: request.timeoutMs)).map {
          Accessibility.Element(object: $0.root, app: $0, top: $0.root)
        }
      let trees = try starts.map { start in
        guard start.app.pid == request.pid else { throw Desktop.Failure.stale }
        return try TreeReader(request, of: start.app, source: accessibility, windows: windows).read(from: start)
      }
      return trees.max { $0.nodes.count < $1.nodes.count }
        ?? .init(nodes: [.init(handle: 0, role: "AXApplication")], truncated: false, incomplete: true)
    }

    /// Toolkits disagree on hit tests and have no call for the focus, so both come from the visible tree.
    func find(_ request: Desktop.FindRequest) throws -> Int? {
      let nodes = try tree(
        .init(
          pid: request.pid, maxDepth: 100, maxNodes: 5000, visibleOnly: true, maxValueLength: 0,
          timeoutMs: request.timeoutMs)
      ).nodes
      guard let point = request.at else { return nodes.last { $0.focused == true && $0.role != "AXWindow" }?.handle }
      let front = try windows().first { $0.pid == request.pid && $0.onScreen && $0.frame.holds(point) }
      var owners: [UInt32?] = []
      for node in nodes { owners.append(node.windowId ?? node.parent.flatMap { owners[$0] }) }
      let under = zip(nodes, owners).filter { node, _ in node.frame?.holds(point) == true }
      let inFront = under.filter { node, owner in owner == front?.id || (front?.layer != 0 && node.role == "AXMenuItem")
      }
      let area = { (node: Desktop.Node) in node.frame.map { $0.width * $0.height } ?? 0 }
      let candidates = (inFront.isEmpty ? under : inFront).map(\.0).reversed().sorted { area($0) < area($1) }
      guard let smallest = candidates.first else { return nil }
      let chain = { (node: Desktop.Node) in sequence(first: node) { $0.parent.map { nodes[$0] } } }
      // A page's elements may lie over each other, in an order that its tree does not tell.
      let page = chain(smallest).first { $0.role == "AXWebArea" }
      guard let page, let frame = page.frame else { return smallest.handle }
      let hit = try accessibility.hit(point, inPage: page.handle, at: frame, by: Deadline(ms: request.timeoutMs))
      return (candidates.first { chain($0).contains { $0.handle == hit } } ?? smallest).handle
    }

    func selection(_ target: Desktop.Target) throws -> Desktop.Selection { try accessibility.selection(target) }

    func perform(_ request: Desktop.PerformRequest) throws -> Bool { try accessibility.perform(request) }

    func set(_ request: Desktop.SetRequest) throws { try accessibility.set(request) }

    private func change(
      _ change: Desktop.WindowRequest.Change, _ frame: Desktop.Rect?, of test: (Desktop.Window) -> Bool
    )
      throws
    {
      try withX { x in
        guard let window = try x.windows().first(where: { test($0.listed) }) else {
          throw Desktop.Failure("UI_WINDOW_NOT_FOUND", "The window has gone")
        }
        try x.change(window, change, frame: frame)
      }
    }

    func activate(pid: Int32) throws { try change(.raise, nil) { $0.pid == pid && $0.layer == 0 } }

    func changeWindow(_ request: Desktop.WindowRequest) throws {
      try change(request.change, request.frame) { $0.id == request.id && $0.pid == request.pid }
    }

    func post(_ request: Desktop.PostRequest) throws {
      guard request.pid == nil else {
        throw Desktop.Failure("UI_INVALID_INPUT", "X11 takes input only for the app in front")
      }
      try withX { try XInput($0).post(request.events) }
    }

    func keyboardLayout() -> [String: Int] { [:] }

    func capture(_ request: Desktop.CaptureRequest) throws -> (pixels: Pixels, isolated: Bool) {
      // A connection keeps the memory of its largest picture, so few of them take any.
      (try withX(for: "pictures") { try $0.capture(request.area, cursor: request.cursor) }, false)
    }

    func encode(_ pixels: Pixels, format: Desktop.Format, quality: Double) throws -> [UInt8] {
      try format == .png ? pixels.png() : pixels.jpeg(quality: quality)
    }

    func prepareText(languages: [String]) throws { try textReader.prepare(languages: languages) }

    func recognize(_ pixels: Pixels, _ request: Desktop.TextRequest) throws -> [Desktop.TextBlock] {
      try textReader.read(pixels, request)
    }

    func readClipboard() throws -> Desktop.Clipboard { try withX { try $0.readClipboard() } }

    func writeClipboard(_ text: String) throws -> Int { try connect().ownClipboard(Array(text.utf8)) }
  }
#endif
