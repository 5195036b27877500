#if os(Linux)
  /// Finds apps on the accessibility bus, lends out connections to them, and keeps what never changes.
  final class Accessibility: Sendable {
    struct App: Hashable {
      var root: BusObject
      var pid: Int32
      var toolkit = ""
      /// Where it takes connections of its own, which halves the cost of a call.
      var address = ""
    }

    struct Element: Hashable {
      var object: BusObject
      var app: App
      /// The window that it lies in, or the app's root.
      var top: BusObject
    }

    struct Traits {
      var interfaces: Set<String> = []
      var actions: [String] = []
      var identifier = ""
    }

    let handles = Locked(Handles<Element>())
    let traits = Locked<[BusObject: Traits]>([:])
    private let apps = Locked<[BusObject: App]>([:])
    private let pool = Pool<Bus>()
    private let locate: @Sendable () throws -> String

    /// `locate` gives the bus's address.
    init(locate: @escaping @Sendable () throws -> String) { self.locate = locate }

    /// Asks the session for the bus, which starts it. Qt shows its tree only once `IsEnabled` is set.
    static func address(onSession address: String) throws -> String {
      let deadline = Deadline(ms: 5000)
      let launcher = BusObject(name: "org.a11y.Bus", path: "/org/a11y/bus")
      let enable = launcher.call(
        BusCall.properties, "Set", .text("org.a11y.Status"), .text("IsEnabled"), .variant(signature: "b", .flag(true)))
      return try Bus(address, by: deadline).ask([launcher.call("org.a11y.Bus", "GetAddress"), enable], by: deadline)[0]
        .text
    }

    func withBus<Result>(by deadline: Deadline, _ body: (Bus) throws -> Result) throws -> Result {
      try pool.borrow("", make: { try Bus(locate(), by: deadline) }, body)
    }

    func ask(_ app: App, _ calls: [BusCall], by deadline: Deadline) throws -> [BusValue] {
      if calls.isEmpty { return [] }
      let work = { (bus: Bus) in try bus.ask(calls, by: deadline) }
      // A page in an embedded browser belongs to another process, which only the bus reaches.
      guard !app.address.isEmpty, calls.allSatisfy({ $0.object.name == app.root.name }) else {
        return try withBus(by: deadline, work)
      }
      let connect = { try (try? Bus(app.address, direct: true, by: deadline)) ?? Bus(self.locate(), by: deadline) }
      return try pool.borrow(app.root.name, make: connect, work)
    }

    /// GTK 3 runs a dialog inside the call that opened it, and until it closes answers nothing else on that connection.
    /// If the connection ends meanwhile, the app deadlocks at the next key. So each such call has a connection of its
    /// own and carries our end of it, which the app then holds open until the call returns, whatever becomes of us.
    private func once(_ app: App, _ call: BusCall, by deadline: Deadline) throws -> () throws -> BusValue {
      guard call.object.name == app.root.name, let direct = try? Bus(app.address, direct: true, by: deadline) else {
        return { try self.withBus(by: deadline) { try $0.ask(call, by: deadline) } }
      }
      var call = call
      call.arguments += try direct.ownEnd(by: deadline)
      return { try direct.ask(call, by: deadline) }
    }

    /// A process may be on the bus twice, as when a Qt app uses GTK's theme.
    func apps(of pid: Int32, by deadline: Deadline) throws -> [App] {
      try withBus(by: deadline) { bus in
        let registry = BusObject(name: "org.a11y.atspi.Registry", path: Atspi.rootPath)
        let roots = try bus.ask(registry.ask("Accessible", "GetChildren"), by: deadline).items.map(BusObject.init)
        var known = apps.withLock { $0.filter { roots.contains($0.key) } }
        let new = roots.filter { known[$0] == nil }
        let owners = new.map { BusCall.daemon.call(BusCall.daemon.name, "GetConnectionUnixProcessID", .text($0.name)) }
        for (root, owner) in try zip(new, bus.ask(owners, by: deadline)) {
          known[root] = App(root: root, pid: Int32(clamping: owner.int))
        }
        for root in roots where known[root]?.pid == pid && known[root]?.toolkit == "" {
          let about = try bus.ask(
            [
              root.get("Application", "ToolkitName"), root.get("Application", "Version"),
              root.ask("Application", "GetApplicationBusAddress"),
            ], by: deadline)
          known[root]?.toolkit = "\(about[0].text.lowercased()) \(about[1].text.prefix(1))"
          known[root]?.address = about[2].text
        }
        apps.withLock { $0 = known }
        return roots.compactMap { known[$0] }.filter { $0.pid == pid }
      }
    }

    func element(_ handle: Int) throws -> Element {
      guard let element = handles.withLock({ $0.element(handle) }) else { throw Desktop.Failure.stale }
      return element
    }

    func perform(_ request: Desktop.PerformRequest) throws -> Bool {
      let (element, deadline) = (try element(request.handle), Deadline(ms: request.timeoutMs))
      let (object, known) = (element.object, traits.withLock { $0[element.object] } ?? Traits())
      let wanted = Atspi.names(of: request.action, inField: known.interfaces.contains("EditableText"))
      let call: BusCall
      if let index = wanted.compactMap(known.actions.firstIndex).first {
        call = object.ask("Action", "DoAction", .int(index))
      } else if request.action == .scrollTo {
        let anywhere: UInt32 = 6
        call = object.ask("Component", "ScrollTo", .unsigned(anywhere))
      } else if [.increment, .decrement].contains(request.action), known.interfaces.contains("Value") {
        let names = ["CurrentValue", "MinimumIncrement", "MinimumValue", "MaximumValue"]
        let range = try ask(element.app, names.map { object.get("Value", $0) }, by: deadline).map { $0.number ?? 0 }
        let step = (range[1] > 0 ? range[1] : (range[3] - range[2]) / 100) * (request.action == .increment ? 1 : -1)
        call = Self.setting(object, to: min(max(range[0] + step, range[2]), range[3]))
      } else {
        throw Desktop.Failure("UI_AX_ACTION_FAILED", "The element has no \(request.action.rawValue) action")
      }
      let send = try once(element.app, call, by: deadline)
      do {
        try Self.check(send())
        return true
      } catch let failure as Desktop.Failure
        where [Desktop.Failure.timeout.code, Desktop.Failure.stale.code].contains(failure.code)
      {
        return false
      }
    }

    func set(_ request: Desktop.SetRequest) throws {
      let (element, deadline) = (try element(request.handle), Deadline(ms: request.timeoutMs))
      let object = element.object
      var call = object.ask("Component", "GrabFocus")
      if let text = request.text { call = object.ask("EditableText", "SetTextContents", .text(text)) }
      if let number = request.number { call = Self.setting(object, to: number) }
      if let selected = request.selected {
        let calls = [object.get("Accessible", "Parent"), object.ask("Accessible", "GetIndexInParent")]
        let place = try ask(element.app, calls, by: deadline)
        call = BusObject(place[0]).ask("Selection", selected ? "SelectChild" : "DeselectChild", .int(place[1].int))
      }
      try Self.check(once(element.app, call, by: deadline)())
    }

    /// What a page of Chromium has on top at a point, given where the page lies.
    func hit(_ point: Desktop.Point, inPage handle: Int, at frame: Desktop.Rect, by deadline: Deadline) throws -> Int? {
      var page = try element(handle)
      guard page.app.toolkit.starts(with: "chrom") else { return nil }
      let own = try ask(page.app, [page.object.ask("Component", "GetExtents", .unsigned(0))], by: deadline)[0]
      let scale = Double(own[2].int) / frame.width
      let (x, y) = (own[0].int + ((point.x - frame.x) * scale).whole, own[1].int + ((point.y - frame.y) * scale).whole)
      let test = page.object.ask("Component", "GetAccessibleAtPoint", .int(x), .int(y), .unsigned(0))
      // The first answer is a guess, which sets off the page's own test.
      _ = try ask(page.app, [test], by: deadline)
      pause(ms: 30)
      page.object = try BusObject(ask(page.app, [test], by: deadline)[0])
      return handles.withLock { $0.handle(for: page) }
    }

    func selection(_ target: Desktop.Target) throws -> Desktop.Selection {
      let (element, deadline) = (try element(target.handle), Deadline(ms: target.timeoutMs))
      let (object, longest) = (element.object, 1 << 20)
      guard traits.withLock({ $0[object] })?.interfaces.contains("Text") == true else { return .init() }
      let calls = [
        object.ask("Accessible", "GetRole"), object.get("Text", "CaretOffset"), object.ask("Text", "GetNSelections"),
      ]
      let about = try ask(element.app, calls, by: deadline)
      guard Atspi.roles[about[0].int]?.subrole != "AXSecureTextField" else { return .init() }
      let text = { (start: Int, end: Int) throws -> String in
        try self.ask(element.app, [object.ask("Text", "GetText", .int(start), .int(end))], by: deadline)[0].text
      }
      var result = Desktop.Selection()
      if (0...longest).contains(about[1].int) { result.line = try text(0, about[1].int).utf8.count { $0 == 10 } + 1 }
      if about[2].int > 0 {
        let range = try ask(element.app, [object.ask("Text", "GetSelection", .int(0))], by: deadline)[0]
        result.text = try text(range[0].int, min(range[1].int, range[0].int + longest))
      }
      return result
    }

    private static func setting(_ object: BusObject, to number: Double) -> BusCall {
      object.call(
        BusCall.properties, "Set", .text("org.a11y.atspi.Value"), .text("CurrentValue"),
        .variant(signature: "d", .double(number)))
    }

    private static func check(_ reply: BusValue) throws {
      if !reply.succeeded || reply.number == 0 { throw Desktop.Failure("UI_AX_ACTION_FAILED", "The app refused") }
    }
  }
#endif
