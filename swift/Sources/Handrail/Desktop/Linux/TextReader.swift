#if os(Linux)
  /// Reads text with Tesseract: line by line on several threads where the lines are known, else as a page.
  final class TextReader: Sendable {
    private static let codes = [
      "en": "eng", "ru": "rus", "zh": "chi_sim", "zh-hant": "chi_tra", "zh-tw": "chi_tra", "de": "deu", "fr": "fra",
      "es": "spa", "it": "ita", "pt": "por", "uk": "ukr", "ja": "jpn", "ko": "kor",
    ]
    /// With no language given, what reads badly as English is tried in these.
    private static let others = [
      Script(language: "rus", least: 0.5, looksLatin: true),
      Script(language: "chi_sim", least: 0.4, looksLatin: false),
    ]
    private static let (doubtful, sure) = (0.75, 0.95)
    /// Words of a script that has shown may fall this far short of the Latin that they look like.
    private static let favour = 0.05
    /// So few lines are one control's, and cheap to try in every script.
    private static let mostInControl = 3
    private static let mostLines = 2000
    private static let threads = min(max(sysconf(Int32(_SC_NPROCESSORS_ONLN)), 1), 4)
    private static let linesPerThread = 4
    private static let mostRemembered = 2 * mostLines

    /// What the lines at these places read as in a language.
    private typealias Readings = (_ places: [Int], _ language: String) throws -> [[Desktop.TextBlock]]

    private struct Script {
      let language: String
      /// Once the script has shown, words in it need this confidence.
      let least: Double
      /// Either can pass for the other with confidence, as "Вид" for "Bug" and "Cancel" for "Сапсе!".
      let looksLatin: Bool
    }

    /// A line or a page, with what it reads as in each language that was tried.
    private final class Piece: Sendable {
      let image: GrayImage
      let readings = Locked<[String: [Desktop.TextBlock]]>([:])

      init(_ image: GrayImage) { self.image = image }

      subscript(language: String) -> [Desktop.TextBlock]? { readings.withLock { $0[language] } }
    }

    private let engines = Pool<Tesseract>()
    /// Lines by their width. Most of a screen is the same from one look to the next, or differs only in its colours.
    private let remembered = Locked<(count: Int, lines: [Int: [Piece]])>((0, [:]))

    private static func code(for tag: String) throws -> String {
      let parts = tag.lowercased().split(separator: "-")
      if let code = codes[parts.prefix(2).joined(separator: "-")] ?? codes[String(parts.first ?? "")] { return code }
      throw Desktop.Failure("UI_INVALID_INPUT", "The language \(tag) is none of \(codes.keys.sorted())")
    }

    /// Loads an engine for each of two threads.
    func prepare(languages: [String]) throws {
      let language = try Self.code(for: languages.first ?? "en")
      let second = Self.threads > 1 ? startThread { [self] in try? withEngine(language) { _ in } } : nil
      defer { if let second { pthread_join(second, nil) } }
      try withEngine(language) { _ in }
    }

    private func withEngine<Result>(_ language: String, _ body: (Tesseract) throws -> Result) throws -> Result {
      try engines.borrow(language, make: { try Tesseract(languages: language) }, body)
    }

    private func line(_ pixels: Pixels, _ box: Desktop.Rect) -> Piece {
      let image = GrayImage(pixels, box).withinBand().atFullContrast()
      return remembered.withLock { all in
        if let known = all.lines[image.width]?.first(where: { $0.image.resembles(image) }) { return known }
        if all.count >= Self.mostRemembered { all = (0, [:]) }
        let new = Piece(image)
        all.lines[image.width, default: []].append(new)
        all.count += 1
        return new
      }
    }

    func read(_ pixels: Pixels, _ request: Desktop.TextRequest) throws -> [Desktop.TextBlock] {
      let whole = Desktop.Rect(0, 0, pixels.width, pixels.height)
      guard (8..<32000).contains(pixels.width), (8..<32000).contains(pixels.height) else { return [] }
      let given = try request.languages.map(Self.code)
      let first = given.first ?? "eng"
      let page = request.lines == nil ? Piece(GrayImage(pixels, whole)) : nil
      let onPage = try page.map { try read([$0], as: .page, in: first)[0] }
      let boxes = (request.lines ?? onPage?.map { $0.box.grown(by: 2) } ?? []).prefix(Self.mostLines)
        .compactMap(whole.overlap).filter { $0.height >= 4 && $0.width >= 2 }
      let pieces = boxes.map { page == nil ? line(pixels, $0) : Piece(GrayImage(pixels, $0).atFullContrast()) }
      let readings: Readings = { [self] places, language in
        // A slanting line reads well only within its page, which is too slow to read again for a few lines.
        var lines = [[Desktop.TextBlock]](repeating: [], count: boxes.count)
        if let page, places.count * 2 > boxes.count {
          for block in try read([page], as: .page, in: language)[0] {
            let likeness = boxes.map { $0.likeness(to: block.box) }
            guard let most = likeness.max(), most > 0, let place = likeness.firstIndex(of: most) else { continue }
            lines[place].append(block)
          }
        }
        let rest = page != nil && language == first ? [] : places.filter { Self.score(lines[$0]) < Self.doubtful }
        for (place, alone) in try zip(rest, read(rest.map { pieces[$0] }, as: .line, in: language))
        where Self.score(alone) >= Self.score(lines[place]) { lines[place] = alone }
        return places.map { lines[$0] }
      }
      var best = try readings(Array(boxes.indices), first)
      for language in given.dropFirst() {
        let unsure = best.indices.filter { Self.score(best[$0]) < Self.sure }
        for (index, reading) in try zip(unsure, readings(unsure, language))
        where Self.score(reading) > Self.score(best[index]) { best[index] = reading }
      }
      if given.isEmpty && !request.fast { best = try inOtherScripts(best, at: boxes, readings) }
      return zip(boxes, best).filter { !$1.isEmpty }.map { box, parts in
        .init(text: parts.map(\.text).joined(separator: " "), box: box, confidence: Self.score(parts))
      }
    }

    /// A script is looked for in the doubtful lines. Once it shows there, all but the surest are read in it.
    private func inOtherScripts(_ english: [[Desktop.TextBlock]], at boxes: [Desktop.Rect], _ readings: Readings) throws
      -> [[Desktop.TextBlock]]
    {
      var best = english
      let isControl = boxes.count <= Self.mostInControl
      // Icons read badly in every language, so among many lines only what is shaped like words is doubted.
      let isWordy = boxes.map { isControl || $0.width > 1.7 * $0.height }
      for script in Self.others {
        let open = try best.indices.filter {
          try Self.score(best[$0]) < Self.sure && !(script.looksLatin && hasWords(best[$0], of: "eng", from: 4))
        }
        let doubts = open.filter { isWordy[$0] && Self.score(isControl ? english[$0] : best[$0]) < Self.doubtful }
        guard !doubts.isEmpty, let trial = try? readings(doubts, script.language),
          trial.contains(where: { Self.isForeign($0, from: Self.doubtful) })
        else { continue }
        for (index, reading) in try zip(open, readings(open, script.language))
        where Self.isForeign(reading, from: isWordy[index] ? script.least : Self.doubtful) {
          let favour = try script.looksLatin && hasWords(reading, of: script.language, from: 3) ? Self.favour : 0
          if Self.score(reading) + favour > Self.score(best[index]) { best[index] = reading }
        }
      }
      return best
    }

    private static func score(_ blocks: [Desktop.TextBlock]) -> Double {
      blocks.map(\.confidence).reduce(0, +) / Double(max(blocks.count, 1))
    }

    /// Whether it has words in another script than Latin, and at least that confidence.
    private static func isForeign(_ reading: [Desktop.TextBlock], from least: Double) -> Bool {
      score(reading) >= least
        && reading.contains { $0.text.unicodeScalars.count { $0.value > 0x3ff && $0.properties.isAlphabetic } > 1 }
    }

    /// Whether it has words of at least that length, and the language's dictionary has them all.
    private func hasWords(_ reading: [Desktop.TextBlock], of language: String, from length: Int) throws -> Bool {
      let words = reading.flatMap { $0.text.split { !$0.isLetter } }.filter { $0.count >= length }
      return try !words.isEmpty && withEngine(language) { engine in words.allSatisfy { engine.knows(String($0)) } }
    }

    private func read(_ pieces: [Piece], as layout: Tesseract.Layout, in language: String) throws -> [[Desktop
      .TextBlock]]
    {
      // Each is read once, and the widest first, so that the threads end together.
      var seen = Set<ObjectIdentifier>()
      let fresh = pieces.filter { $0[language] == nil && seen.insert(ObjectIdentifier($0)).inserted }
      let waiting = Locked(fresh.sorted { $0.image.width * $1.image.height < $1.image.width * $0.image.height })
      let work: @Sendable () throws -> Void = { [self] in
        try withEngine(language) { engine in
          while let piece = waiting.withLock({ $0.popLast() }) {
            let image = layout == .line ? piece.image.asLine(narrowed: language == "eng") : piece.image
            let blocks = engine.read(image, as: layout)
            piece.readings.withLock { $0[language] = blocks }
          }
        }
      }
      let count = min(Self.threads, fresh.count / Self.linesPerThread)
      let threads = (1..<max(count, 1)).compactMap { _ in startThread { try? work() } }
      let outcome = Result { if !fresh.isEmpty { try work() } }
      for thread in threads { pthread_join(thread, nil) }
      try outcome.get()
      return pieces.map { $0[language] ?? [] }
    }
  }
#endif
