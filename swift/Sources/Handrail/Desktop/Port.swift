// The desktop port. ffi/desktop.ts mirrors these types, and states the contract of each field and operation.

/// One system's primitives. Calls come from several threads at once, and each must return by its deadline.
protocol DesktopBackEnd: Sendable {
  func open(_ session: Desktop.Session) throws
  func permissions(request: Bool) throws -> Desktop.Permissions
  func displays() throws -> [Desktop.Display]
  func apps() throws -> [Desktop.App]
  func windows() throws -> [Desktop.Window]
  func pointer() throws -> Desktop.Point
  func tree(_ request: Desktop.TreeRequest) throws -> Desktop.Tree
  func find(_ request: Desktop.FindRequest) throws -> Int?
  func selection(_ target: Desktop.Target) throws -> Desktop.Selection
  /// Gives false if the app did not answer in time.
  func perform(_ request: Desktop.PerformRequest) throws -> Bool
  func set(_ request: Desktop.SetRequest) throws
  func activate(pid: Int32) throws
  func changeWindow(_ request: Desktop.WindowRequest) throws
  func post(_ request: Desktop.PostRequest) throws
  func keyboardLayout() throws -> [String: Int]
  func capture(_ request: Desktop.CaptureRequest) throws -> (pixels: Pixels, isolated: Bool)
  func encode(_ pixels: Pixels, format: Desktop.Format, quality: Double) throws -> [UInt8]
  func prepareText(languages: [String]) throws
  func recognize(_ pixels: Pixels, _ request: Desktop.TextRequest) throws -> [Desktop.TextBlock]
  func readClipboard() throws -> Desktop.Clipboard
  /// Gives the new change count.
  func writeClipboard(_ text: String) throws -> Int
}

/// A namespace, because Apple's frameworks already have a `Point`, a `Rect` and a `Size`.
enum Desktop {
  struct Failure: Error, Encodable {
    let code: String
    let error: String
    let hint: String?

    init(_ code: String, _ error: String, hint: String? = nil) {
      (self.code, self.error, self.hint) = (code, error, hint)
    }

    static let stale = Failure("UI_ELEMENT_STALE", "The element no longer exists", hint: "Observe the app again.")
    static let timeout = Failure("UI_HELPER_TIMEOUT", "The app did not answer in time")
  }

  struct Point: Codable, Equatable { var x, y: Double }
  struct Size: Codable { var width, height: Int }
  struct Rect: Codable, Equatable { var x, y, width, height: Double }
  struct Session: Decodable { var display, authority, bus: String? }

  struct Permissions: Encodable {
    var accessibility, screen, input: Bool
    var problem: String?
  }

  struct Display: Encodable {
    var id: UInt32
    var name: String
    var frame, visibleFrame: Rect
    var scale: Double
    var main: Bool
  }

  struct App: Encodable {
    var pid: Int32
    var name: String
    var bundleId, bundlePath, executable: String?
    var active, hidden, background: Bool
  }

  struct Window: Encodable {
    var id: UInt32
    var pid: Int32
    var title: String
    var frame: Rect
    var layer: Int
    var onScreen: Bool
    var dialog: Bool?
    var kinds: [String]?
  }

  enum Action: String, Codable { case press, raise, confirm, cancel, increment, decrement, showMenu, scrollTo }

  struct Node: Encodable {
    var handle: Int
    var parent: Int?
    var role: String
    var subrole, title, description, identifier, placeholder, value, document: String?
    var frame: Rect?
    var actions: [Action]?
    var valueCut, disabled, focused, selected, expanded, editable, modal, isDefault, hidden: Bool?
    var omitted: Int?
    var windowId: UInt32?
  }

  struct TreeRequest: Decodable {
    var pid: Int32
    var root: Int?
    var maxDepth, maxNodes: UInt16
    var visibleOnly: Bool
    var maxValueLength, timeoutMs: UInt32
  }

  struct Tree: Encodable {
    var nodes: [Node]
    var truncated, incomplete: Bool
  }

  struct FindRequest: Decodable {
    var pid: Int32
    var at: Point?
    var timeoutMs: UInt32
  }

  struct Target: Decodable {
    var handle: Int
    var timeoutMs: UInt32
  }

  struct Selection: Encodable {
    var text: String?
    var line: Int?
  }

  struct PerformRequest: Decodable {
    var handle: Int
    var timeoutMs: UInt32
    var action: Action
  }

  struct SetRequest: Decodable {
    var handle: Int
    var timeoutMs: UInt32
    var text: String?
    var number: Double?
    var focused, selected: Bool?
  }

  struct WindowRequest: Decodable {
    enum Change: String, Decodable { case raise, frame, minimize, restore, enterFullScreen, exitFullScreen, close }
    var id: UInt32
    var pid: Int32
    var change: Change
    var frame: Rect?
  }

  enum Modifier: String, Decodable { case command, shift, option, control, function }

  struct Key: Decodable {
    var code: UInt8?
    var keysym: UInt32?
  }

  struct InputEvent: Decodable {
    enum Kind: String, Decodable { case move, down, up, drag, scroll, keyDown, keyUp, text, catchUp }
    enum Button: String, Decodable { case left, right }
    var kind: Kind
    var at, delta: Point?
    var button: Button?
    var clicks: UInt8?
    var key: Key?
    var modifiers: [Modifier]?
    var text: String?
    var pauseMs: UInt16?
  }

  struct PostRequest: Decodable {
    var events: [InputEvent]
    var pid: Int32?
    var windowId: UInt32?
  }

  struct CaptureRequest: Decodable {
    var area: Rect
    var displayId: UInt32
    var windowId: UInt32?
    var cursor: Bool
    var timeoutMs: UInt32
  }

  enum Format: String, Decodable { case png, jpeg }

  struct TextRequest: Decodable {
    var width, height: Int
    var languages: [String]
    var fast, correction: Bool
    var lines: [Rect]?
  }

  struct TextBlock: Encodable {
    var text: String
    var box: Rect
    var confidence: Double
  }

  struct Clipboard: Encodable {
    var text: String?
    var types: [String]
    var changeCount: Int
  }
}

extension Double {
  /// The nearest integer within a billion of zero. `Int(_:)` would trap on a caller's 1e300.
  var whole: Int { isNaN ? 0 : Int(Swift.min(Swift.max(rounded(), -1e9), 1e9)) }
}
