#if os(Linux)
  /// AT-SPI's numbers and names, and what AX calls the same things.
  enum Atspi {
    static let rootPath = "/org/a11y/atspi/accessible/root"
    static let passwordRole = 40

    struct States: OptionSet {
      let rawValue: UInt64

      static let checked = Self(rawValue: 1 << 4)
      static let defunct = Self(rawValue: 1 << 6)
      static let editable = Self(rawValue: 1 << 7)
      static let enabled = Self(rawValue: 1 << 8)
      static let expanded = Self(rawValue: 1 << 10)
      static let focused = Self(rawValue: 1 << 12)
      static let modal = Self(rawValue: 1 << 16)
      static let multiLine = Self(rawValue: 1 << 17)
      static let pressed = Self(rawValue: 1 << 20)
      static let selected = Self(rawValue: 1 << 23)
      static let sensitive = Self(rawValue: 1 << 24)
      static let showing = Self(rawValue: 1 << 25)
      static let visible = Self(rawValue: 1 << 30)
      static let managesDescendants = Self(rawValue: 1 << 31)
      static let mixed = Self(rawValue: 1 << 32)
      static let isDefault = Self(rawValue: 1 << 39)
      static let readOnly = Self(rawValue: 1 << 43)
    }

    /// Any other role is a group.
    static let roles: [Int: (role: String, subrole: String?)] = {
      let table: [(String, String?, [Int])] = [
        ("AXApplication", nil, [75]),
        ("AXWindow", "AXStandardWindow", [23, 69]),
        ("AXWindow", "AXDialog", [2, 9, 16, 22]),
        ("AXWindow", "AXFileChooser", [19]),
        ("AXButton", nil, [43]),
        ("AXButton", "AXSortButton", [10, 57]),
        ("AXMenuButton", nil, [129]),
        ("AXCheckBox", nil, [7]),
        ("AXCheckBox", "AXToggle", [62]),
        ("AXCheckBox", "AXSwitch", [130]),
        ("AXRadioButton", nil, [44]),
        ("AXRadioButton", "AXTabButton", [37]),
        ("AXTabGroup", nil, [38]),
        ("AXPopUpButton", nil, [11]),
        ("AXTextField", nil, [61, 77, 79]),
        ("AXTextField", "AXSecureTextField", [passwordRole]),
        ("AXTextArea", nil, [94]),
        ("AXTextArea", "AXTerminal", [60]),
        ("AXIncrementor", nil, [52]),
        ("AXSlider", nil, [15, 51]),
        ("AXStaticText", nil, [1, 29, 81, 116]),
        ("AXHeading", nil, [83]),
        ("AXLink", nil, [88]),
        ("AXImage", nil, [3, 26, 27]),
        ("AXMenuBar", nil, [34]),
        ("AXMenu", nil, [33, 41]),
        ("AXMenuItem", nil, [8, 35, 45]),
        ("AXList", nil, [31, 98]),
        ("AXTable", nil, [55]),
        ("AXOutline", nil, [65, 66]),
        ("AXRow", nil, [32, 90, 91]),
        ("AXCell", nil, [47, 56, 58]),
        ("AXScrollArea", nil, [49]),
        ("AXScrollBar", nil, [48]),
        ("AXProgressIndicator", nil, [42]),
        ("AXLevelIndicator", nil, [103]),
        ("AXSplitGroup", nil, [53]),
        ("AXSplitter", nil, [50]),
        ("AXToolbar", nil, [63]),
        ("AXHelpTag", nil, [64]),
        ("AXWebArea", nil, [95]),
      ]
      return Dictionary(
        uniqueKeysWithValues: table.flatMap { role, subrole, numbers in numbers.map { ($0, (role, subrole)) } })
    }()

    static let checkableRoles: Set = [7, 8, 44, 45, 62, 130]

    /// The toolkits' names for each action, in lower case, the best first.
    static func names(of action: Desktop.Action, inField: Bool) -> [String] {
      switch action {
      case .press:
        inField ? [] : ["click", "press", "toggle", "check", "uncheck", "jump", "open", "select", "activate"]
      case .confirm: inField ? ["activate"] : []
      case .showMenu: ["showmenu", "menu", "menu.popup"]
      case .increment: ["increase", "increment"]
      case .decrement: ["decrease", "decrement"]
      case .raise, .cancel, .scrollTo: []
      }
    }
  }

  extension Atspi.States {
    init(_ words: BusValue) {
      self.init(rawValue: UInt64(clamping: words[0].int) | UInt64(clamping: words[1].int) << 32)
    }
  }

  extension BusObject {
    init(_ reference: BusValue) { self.init(name: reference[0].text, path: reference[1].text) }

    func ask(_ interface: String, _ member: String, _ arguments: BusCall.Argument...) -> BusCall {
      BusCall(object: self, interface: "org.a11y.atspi." + interface, member: member, arguments: arguments)
    }

    func get(_ interface: String, _ property: String) -> BusCall {
      call(BusCall.properties, "Get", .text("org.a11y.atspi." + interface), .text(property))
    }
  }
#endif
