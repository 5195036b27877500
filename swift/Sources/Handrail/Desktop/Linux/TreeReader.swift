#if os(Linux)
  /// Reads an app's tree a level at a time, with all the calls of a step in flight together.
  final class TreeReader {
    final class Entry {
      var element: Accessibility.Element
      let parent: Entry?
      var place: Int?
      var role = 0
      var states = Atspi.States()
      var traits = Accessibility.Traits()
      var childCount = 0
      var placement = Placement()
      /// What the scrolling areas around it let through.
      var clip: Desktop.Rect?
      var node = Desktop.Node(handle: 0, role: "AXGroup")

      var object: BusObject { element.object }
      var isApp: Bool { object.path == Atspi.rootPath && parent == nil }

      init(_ element: Accessibility.Element, parent: Entry?) {
        (self.element, self.parent) = (element, parent)
        (placement, clip) = (parent?.placement ?? Placement(), parent?.clip)
      }
    }

    /// Children beyond this many are never listed whole.
    static let mostChildren = 3000
    private static let mostTraits = 100_000

    let request: Desktop.TreeRequest
    let app: Accessibility.App
    let source: Accessibility
    private let windows: [XWindow]
    private let deadline: Deadline
    private var steps: [(call: BusCall, use: (BusValue) -> Void)] = []
    private var entries: [Entry] = []
    var truncated = false

    /// GTK 4 gives no screen coordinates, and marks only its windows as showing.
    var isGtk4: Bool { app.toolkit == "gtk 4" }
    var coordinates: BusCall.Argument { .unsigned(isGtk4 ? 1 : 0) }

    init(_ request: Desktop.TreeRequest, of app: Accessibility.App, source: Accessibility, windows: [XWindow]) {
      (self.request, self.app, self.source) = (request, app, source)
      self.windows = windows.filter { $0.listed.pid == app.pid }
      deadline = Deadline(ms: request.timeoutMs)
    }

    /// Queues a call. `use` may queue more.
    func ask(_ call: BusCall, _ use: @escaping (BusValue) -> Void) { steps.append((call, use)) }

    private func finishSteps() throws {
      defer { steps = [] }
      while !steps.isEmpty {
        let batch = steps
        steps = []
        for (step, reply) in try zip(batch, source.ask(app, batch.map(\.call), by: deadline)) { step.use(reply) }
      }
    }

    func read(from element: Accessibility.Element) throws -> Desktop.Tree {
      let first = Entry(element, parent: nil)
      var level = [first]
      do {
        if !first.isApp { place(first) }
        for depth in 0...Int(request.maxDepth) {
          level = try admit(level, withChildren: depth < request.maxDepth)
          if entries.isEmpty { throw Desktop.Failure.stale }
        }
      } catch let failure as Desktop.Failure where failure.code == Desktop.Failure.timeout.code && entries.count > 1 {
        truncated = true
      }
      for entry in entries {
        describe(entry)
        if entry.childCount > 0 { entry.node.omitted = entry.childCount }
      }
      // What is left of a count after those that were read.
      for entry in entries { entry.parent?.node.omitted = entry.parent?.node.omitted.flatMap { $0 > 1 ? $0 - 1 : nil } }
      source.traits.withLock { known in
        if known.count > Self.mostTraits { known = [:] }
        for entry in entries { known[entry.object] = entry.traits }
      }
      source.handles.withLock { handles in
        for entry in entries { entry.node.handle = handles.handle(for: entry.element) }
      }
      let isBare = entries.allSatisfy { $0.node.role != "AXWebArea" || $0.childCount == 0 }
      let isWhole = first.isApp && !truncated && request.maxDepth > 8
      return .init(
        nodes: entries.map(\.node), truncated: truncated,
        incomplete: app.toolkit.starts(with: "chrom") && isBare && isWhole)
    }

    private func place(_ entry: Entry) {
      let top = entry.element.top
      var title = ""
      ask(top.get("Accessible", "Name")) { title = $0.text }
      ask(top.ask("Component", "GetExtents", coordinates)) { [self] reply in
        guard let extents = Self.rect(reply) else { return }
        entry.placement = Placement(extents: extents, title: title, relative: isGtk4, among: windows)
      }
      // Chromium builds a page's tree once someone asks for more than names.
      if app.toolkit.starts(with: "chrom") {
        for member in ["GetAttributes", "GetRelationSet"] { ask(top.ask("Accessible", member)) { _ in } }
      }
    }

    private static func rect(_ reply: BusValue) -> Desktop.Rect? {
      let box = Desktop.Rect(reply[0].int, reply[1].int, reply[2].int, reply[3].int)
      return box.width > 0 && box.height > 0 && min(box.x, box.y) > -1e8 ? box : nil
    }

    /// Reads one level, and keeps those of it that are wanted and fit. Gives the next level.
    private func admit(_ level: [Entry], withChildren: Bool) throws -> [Entry] {
      for entry in level {
        ask(entry.object.ask("Accessible", "GetState")) { entry.states = $0.succeeded ? .init($0) : .defunct }
      }
      try finishSteps()
      let isWanted = { [self] (entry: Entry) in entry.parent == nil || !request.visibleOnly || entry.node.hidden == nil
      }
      var kept = level.filter { entry in
        if !entry.isApp && !entry.states.contains(isGtk4 ? .visible : .showing) { entry.node.hidden = true }
        return !entry.states.contains(.defunct) && isWanted(entry)
      }
      for entry in kept {
        if entry.parent?.isApp == true { place(entry) }
        locate(entry)
      }
      try finishSteps()
      kept = kept.filter(isWanted)
      let room = max(Int(request.maxNodes), 1) - entries.count
      if kept.count > room { (kept, truncated) = (Array(kept.prefix(room)), true) }
      for entry in kept { identify(entry) }
      try finishSteps()
      var found = [[BusObject]](repeating: [], count: kept.count)
      for (index, entry) in kept.enumerated() {
        readContent(entry)
        if withChildren && entry.childCount > 0 { listChildren(entry) { found[index] += $0 } }
      }
      try finishSteps()
      for entry in kept {
        (entry.place, entry.node.parent) = (entries.count, entry.parent?.place)
        entries.append(entry)
      }
      return zip(kept, found).flatMap { parent, objects in
        objects.map { Entry(.init(object: $0, app: app, top: parent.isApp ? $0 : parent.element.top), parent: parent) }
      }
    }

    private func locate(_ entry: Entry) {
      ask(entry.object.ask("Accessible", "GetRole")) { entry.role = $0.int }
      guard !entry.isApp else { return }
      ask(entry.object.ask("Component", "GetExtents", coordinates)) { [self] reply in
        let role = Atspi.roles[entry.role]?.role
        let own = entry.object == entry.element.top ? entry.placement.window?.listed : nil
        entry.node.windowId = own?.id
        entry.node.frame = own?.frame ?? Self.rect(reply).map(entry.placement.onScreen)
        if role == "AXMenu" || role == "AXMenuItem" { entry.clip = nil }
        if own?.onScreen == false { entry.node.hidden = true }
        guard let frame = entry.node.frame else {
          // Some wrappers have no place of their own, and neither has a tab whose strip is hidden. What they hold may show.
          if (role != nil && role != "AXRadioButton") || (isGtk4 && reply.succeeded) { entry.node.hidden = true }
          return
        }
        let seen = entry.clip.map(frame.overlap) ?? frame
        if seen == nil { entry.node.hidden = true }
        if role == "AXScrollArea" || role == "AXWebArea" { entry.clip = seen ?? entry.clip }
      }
    }
  }
#endif
