# Homebrew's own style, as far as plain RuboCop can hold it.
# Ruby 2.6 is what Homebrew.jl's Homebrew runs.
AllCops:
  TargetRubyVersion: 2.6
  NewCops: disable
  SuggestExtensions: false
  Exclude: [".venv/**/*", ".tools/**/*"]

Layout/LineLength:
  Max: 100
  # These are generated, and `brew style` holds them to Homebrew's own limit.
  Exclude: ["Formula/*", "Casks/*"]
Layout/HashAlignment:
  EnforcedHashRocketStyle: table
  EnforcedColonStyle: table
Layout/CaseIndentation:
  EnforcedStyle: end
Layout/EndAlignment:
  EnforcedStyleAlignWith: start_of_line
Layout/SpaceAroundOperators:
  Enabled: false

Style/StringLiterals:
  EnforcedStyle: double_quotes
Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes
Style/SymbolArray:
  EnforcedStyle: brackets
Style/TrailingCommaInArguments:
  EnforcedStyleForMultiline: comma
Style/TrailingCommaInArrayLiteral:
  EnforcedStyleForMultiline: comma
Style/TrailingCommaInHashLiteral:
  EnforcedStyleForMultiline: comma
Style/TernaryParentheses:
  EnforcedStyle: require_parentheses_when_complex
Style/MultilineBlockChain:
  Enabled: false
Style/NumericLiterals:
  Enabled: false
Style/Documentation:
  AllowedConstants: [TFGPU]
  Exclude: ["Formula/*", "Casks/*", "tests/**/*"]
Style/FrozenStringLiteralComment:
  Exclude: ["Formula/*", "Casks/*"]
Style/WordArray:
  MinSize: 4

Naming/FileName:
  Exclude: ["Formula/*", "Casks/*"]
Naming/ClassAndModuleCamelCase:
  Exclude: ["Formula/*"]
Naming/MethodParameterName:
  MinNameLength: 2
Naming/HeredocDelimiterNaming:
  Enabled: false

Metrics/AbcSize:
  Max: 40
  Exclude: ["tests/**/*"]
Metrics/BlockLength:
  Exclude: ["Formula/*", "Casks/*", "tests/**/*"]
Metrics/ClassLength:
  Max: 170
  Exclude: ["Formula/*", "tests/**/*"]
Metrics/ModuleLength:
  Max: 170
Metrics/CyclomaticComplexity:
  Max: 16
Metrics/PerceivedComplexity:
  Max: 14
Metrics/MethodLength:
  Max: 30
Metrics/ParameterLists:
  CountKeywordArgs: false
