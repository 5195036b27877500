#if os(Linux)
  /// Reads text with Tesseract: line by line on several threads where the lines are known, else as a page.
  final class TextReader: Sendable {
    private static let codes = [
      "en": "eng", "ru": "rus", "zh": "chi_sim", "zh-hant": "chi_tra", "zh-tw": "chi_tra", "de": "deu", "fr": "fra",
      "es": "spa", "it": "ita", "pt": "por", "uk": "ukr", "ja": "jpn", "ko": "kor",
    ]
    /// With no language given, what reads badly as English is tried in these.
    private static let others = [
      Script(language: "rus", least: 0.5, favour: 0.05, looksLatin: true),
      Script(language: "chi_sim", least: 0.4, favour: 0, looksLatin: false),
    ]
    private static let (doubtful, sure) = (0.75, 0.95)
    private static let mostLines = 2000
    private static let threads = min(max(sysconf(Int32(_SC_NPROCESSORS_ONLN)), 1), 4)
    private static let linesPerThread = 4
    private static let mostRemembered = 2 * mostLines

    private struct Script {
      let language: String
      /// Once the script has shown, words in it need this confidence, and may fall short of the English by `favour`.
      let least, favour: Double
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
      let image = GrayImage(pixels, box).atFullContrast()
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
      let boxes = request.lines?.prefix(Self.mostLines).compactMap(whole.overlap).filter {
        $0.height >= 4 && $0.width >= 2
      }
      let pieces = boxes?.map { line(pixels, $0) } ?? [Piece(GrayImage(pixels, whole))]
      let layout: Tesseract.Layout = boxes == nil ? .page : .line
      var best = try read(pieces, as: layout, in: given.first ?? "eng")
      let again = { (places: [Int], language: String) in
        try zip(places, self.read(places.map { pieces[$0] }, as: layout, in: language))
      }
      let unsure = { pieces.indices.filter { Self.score(best[$0]) < Self.sure } }
      for language in given.dropFirst() {
        for (index, reading) in try again(unsure(), language) where Self.score(reading) > Self.score(best[index]) {
          best[index] = reading
        }
      }
      // Icons read badly in every language, so only what is shaped like words is doubted.
      let isWordy = { (index: Int) in boxes.map { $0[index].width > 1.7 * $0[index].height } ?? true }
      for script in given.isEmpty && !request.fast ? Self.others : [] {
        let open = try unsure().filter { try !(script.looksLatin && isEnglish(best[$0])) }
        let doubts = try? again(open.filter { isWordy($0) && Self.score(best[$0]) < Self.doubtful }, script.language)
        guard let doubts, doubts.contains(where: { Self.isForeign($1, from: Self.doubtful) }) else { continue }
        for (index, reading) in try again(open, script.language)
        where Self.isForeign(reading, from: isWordy(index) ? script.least : Self.doubtful) {
          if Self.score(reading) + script.favour > Self.score(best[index]) { best[index] = reading }
        }
      }
      guard let boxes else { return best[0] }
      return zip(boxes, best).filter { !$1.isEmpty }.map { box, parts in
        .init(text: parts.map(\.text).joined(separator: " "), box: box, confidence: Self.score(parts))
      }
    }

    private static func score(_ blocks: [Desktop.TextBlock]) -> Double {
      blocks.map(\.confidence).reduce(0, +) / Double(max(blocks.count, 1))
    }

    /// Whether it has words in another script than Latin, and at least that confidence.
    private static func isForeign(_ reading: [Desktop.TextBlock], from least: Double) -> Bool {
      score(reading) >= least
        && reading.contains { $0.text.unicodeScalars.count { $0.value > 0x3ff && $0.properties.isAlphabetic } > 1 }
    }

    /// Whether it has long words, and the dictionary has them all.
    private func isEnglish(_ reading: [Desktop.TextBlock]) throws -> Bool {
      let words = reading.flatMap { $0.text.split { !$0.isLetter } }.filter { $0.count > 3 }
      return try !words.isEmpty && withEngine("eng") { engine in words.allSatisfy { engine.knows(String($0)) } }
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
