#if os(Linux)
  /// What the reader asks about each element.
  extension TreeReader {
    private static let mostActions = 6
    /// How far before and after the sampled cells a table is read, for its headers and its rows' other columns.
    private static let cellMargin = 24

    func identify(_ entry: Entry) {
      let object = entry.object
      let keep = { (name: String, value: BusValue) in
        if name == "Name" { entry.node.title = value.text.nonEmpty }
        if name == "Description" { entry.node.description = value.text.nonEmpty }
        if name == "ChildCount" { entry.childCount = value.int }
      }
      // Qt cannot give its properties all at once.
      if app.toolkit.starts(with: "gtk") {
        ask(object.call(BusCall.properties, "GetAll", .text("org.a11y.atspi.Accessible"))) { all in
          for property in all.items { keep(property[0].text, property[1]) }
        }
      } else {
        for name in ["Name", "Description", "ChildCount"] { ask(object.get("Accessible", name)) { keep(name, $0) } }
      }
      if let known = source.traits.withLock({ $0[object] }) { return entry.traits = known }
      ask(object.get("Accessible", "AccessibleId")) { entry.traits.identifier = $0.text }
      ask(object.ask("Accessible", "GetInterfaces")) { [self] reply in
        entry.traits.interfaces = Set(reply.items.map { String($0.text.split(separator: ".").last ?? "") })
        guard entry.traits.interfaces.contains("Action") else { return }
        ask(object.get("Action", "NActions")) { [self] count in
          for index in 0..<min(max(count.int, 0), Self.mostActions) {
            ask(object.ask("Action", "GetName", .int(index))) { entry.traits.actions.append($0.text.lowercased()) }
          }
        }
      }
    }

    func readContent(_ entry: Entry) {
      let (object, kind, has) = (entry.object, Atspi.roles[entry.role], entry.traits.interfaces.contains)
      let isField = ["AXTextField", "AXTextArea", "AXIncrementor"].contains(kind?.role) || has("EditableText")
      if entry.node.title == nil, isField || ["AXPopUpButton", "AXSlider"].contains(kind?.role) {
        ask(object.ask("Accessible", "GetRelationSet")) { [self] relations in
          let labelledBy = 2
          guard let label = relations.items.first(where: { $0[0].int == labelledBy })?[1][0] else { return }
          ask(BusObject(label).get("Accessible", "Name")) { entry.node.title = $0.text.nonEmpty }
        }
        ask(object.ask("Accessible", "GetAttributes")) { entry.node.placeholder = $0["placeholder-text"].text.nonEmpty }
      }
      if kind?.role == "AXWebArea", has("Document") {
        ask(object.ask("Document", "GetAttributeValue", .text("URI"))) { entry.node.document = $0.text.nonEmpty }
      }
      guard request.maxValueLength > 0, kind?.subrole != "AXSecureTextField" else { return }
      if kind?.role == "AXPopUpButton", app.toolkit.starts(with: "chrom"), !isField, entry.childCount > 0 {
        // A page's drop-down says what is chosen only through its hidden menu.
        ask(object.ask("Accessible", "GetChildAtIndex", .int(0))) { [self] menu in
          ask(BusObject(menu).ask("Selection", "GetSelectedChild", .int(0))) { [self] chosen in
            guard chosen.succeeded else { return }
            ask(BusObject(chosen).get("Accessible", "Name")) { entry.node.value = $0.text.nonEmpty }
          }
        }
      } else if has("Text"), isField || (entry.node.title == nil && entry.childCount == 0) {
        // GTK 4 gives nothing for a range that passes the end.
        ask(object.get("Text", "CharacterCount")) { [self] count in
          let length = min(count.int, Int(request.maxValueLength))
          if length < count.int { entry.node.valueCut = true }
          guard length > 0 else { return entry.node.value = isField ? "" : nil }
          ask(object.ask("Text", "GetText", .int(0), .int(length))) { [self] in keep($0.text, of: entry) }
        }
      } else if has("Value"), kind != nil {
        ask(object.get("Value", "CurrentValue")) { reply in
          entry.node.value = reply.number.map { $0 == Double($0.whole) ? "\($0.whole)" : "\(Float($0))" }
        }
      }
    }

    /// GTK 4 calls an entry that hides its text a plain one, and gives that text. Only its line is given as drawn.
    private func keep(_ text: String, of entry: Entry) {
      guard isGtk4, Atspi.roles[entry.role]?.role == "AXTextField", !entry.states.contains(.multiLine) else {
        return entry.node.value = text
      }
      let line: UInt32 = 3
      ask(entry.object.ask("Text", "GetStringAtOffset", .int(0), .unsigned(line))) { reply in
        let drawn = reply[0].text
        guard Set(drawn).count <= 1, !drawn.hasPrefix(text) else { return entry.node.value = text }
        entry.role = Atspi.passwordRole
      }
    }

    /// A long table makes its cells on demand, so only those near the ones that show are asked for.
    func listChildren(_ entry: Entry, add: @escaping ([BusObject]) -> Void) {
      let (object, count) = (entry.object, entry.childCount)
      let isLong = count > (entry.states.contains(.managesDescendants) ? 200 : Self.mostChildren)
      guard isLong else { return ask(object.ask("Accessible", "GetChildren")) { add($0.items.map(BusObject.init)) } }
      let fetch = { [self] (indexes: [Int]) in
        for index in indexes { ask(object.ask("Accessible", "GetChildAtIndex", .int(index))) { add([BusObject($0)]) } }
      }
      guard request.visibleOnly, let frame = entry.node.frame, let seen = entry.clip.map(frame.overlap) ?? frame else {
        truncated = truncated || count > request.maxNodes
        return fetch(Array(0..<min(count, Int(request.maxNodes))))
      }
      var hits: [Int] = []
      let heights = Array(stride(from: seen.y + 2, to: seen.y + min(seen.height, 8192), by: 24))
      for y in heights {
        let at = entry.placement.inToolkit(.init(x: seen.x + seen.width / 3, y: y))
        ask(object.ask("Component", "GetAccessibleAtPoint", .int(at.x), .int(at.y), coordinates)) { [self] hit in
          ask(BusObject(hit).ask("Accessible", "GetIndexInParent")) { index in
            if index.succeeded, BusObject(hit) != object, (0..<count).contains(index.int) { hits.append(index.int) }
            guard y == heights.last else { return }
            let ends = Set(hits + [0]).flatMap { max($0 - Self.cellMargin, 0)..<min($0 + Self.cellMargin, count) }
            fetch(Set(ends).sorted())
          }
        }
      }
    }

    /// GTK 4 gives an unnamed widget its class's name, and some buttons their label twice.
    private static func gtk4Title(_ title: String) -> String? {
      let words = title.split(separator: " ")
      if words.count == 1, title.hasPrefix("Gtk") || title.hasPrefix("Adw"),
        title.dropFirst(3).first?.isUppercase == true
      {
        return nil
      }
      let half = words.prefix(words.count / 2)
      return words.count > 1 && half.elementsEqual(words.dropFirst(half.count)) ? half.joined(separator: " ") : title
    }

    /// Puts what was read in AX's terms.
    func describe(_ entry: Entry) {
      let (states, has) = (entry.states, entry.traits.interfaces.contains)
      let flag = { (value: Bool) -> Bool? in value ? true : nil }
      var node = entry.node
      (node.role, node.subrole) = Atspi.roles[entry.role] ?? ("AXGroup", nil)
      let isTop = entry.object == entry.element.top && !entry.isApp
      if isTop && node.role == "AXGroup" { (node.role, node.subrole) = ("AXWindow", "AXStandardWindow") }
      if !isTop && node.role == "AXWindow" { node.role = "AXGroup" }
      // GTK 4 tells only the window manager that a window is a dialog.
      let window = isTop ? entry.placement.window : nil
      let isModal = states.contains(.modal) || window?.isModal == true
      if isTop, isModal || window?.isDialog == true, node.subrole != "AXFileChooser" { node.subrole = "AXDialog" }
      if isGtk4, let title = node.title {
        if title == "GtkFileChooserWidget" { node.subrole = "AXFileChooser" }
        node.title = Self.gtk4Title(title)
      }
      if entry.isApp { node.title = nil }
      if node.role == "AXTextField" && node.subrole == nil && states.contains(.multiLine) { node.role = "AXTextArea" }
      if node.role == "AXMenu" && node.title != nil { node.role = "AXMenuItem" }
      if node.role == "AXMenuItem" && entry.parent?.node.role == "AXMenuBar" { node.role = "AXMenuBarItem" }
      if request.maxValueLength > 0, Atspi.checkableRoles.contains(entry.role) || states.contains(.checked) {
        node.value = states.contains(.mixed) ? "2" : states.isDisjoint(with: [.checked, .pressed]) ? "0" : "1"
      }
      let adjusts = has("Value") && ["AXSlider", "AXIncrementor", "AXScrollBar"].contains(node.role)
      let actions = [Desktop.Action.press, .confirm, .showMenu].filter { action in
        Atspi.names(of: action, inField: has("EditableText")).contains(where: entry.traits.actions.contains)
      }
      if adjusts || !actions.isEmpty { node.actions = actions + (adjusts ? [.increment, .decrement] : []) }
      node.identifier = entry.traits.identifier.nonEmpty
      node.disabled = flag(!entry.isApp && states.isDisjoint(with: [.enabled, .sensitive]))
      node.focused = flag(states.contains(.focused))
      node.selected = flag(states.contains(.selected))
      node.expanded = flag(states.contains(.expanded))
      node.editable = flag(adjusts || (states.contains(.editable) && !states.contains(.readOnly)))
      node.modal = flag(isModal)
      node.isDefault = flag(states.contains(.isDefault))
      entry.node = node
    }
  }

  extension String {
    var nonEmpty: String? { isEmpty ? nil : self }
  }
#endif
