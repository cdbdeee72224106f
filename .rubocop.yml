AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude:
    - build/**/*
    - "**/node_modules/**/*"

Layout/LineLength:
  Max: 100

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/Documentation:
  Exclude:
    - bindings/ruby/test/**/*

# mkmf is configured through its globals.
Style/GlobalVars:
  Exclude:
    - "**/extconf.rb"

Metrics/MethodLength:
  Max: 15
  Exclude:
    - bindings/ruby/test/**/*

Metrics/AbcSize:
  Max: 24
  Exclude:
    - bindings/ruby/test/**/*

Metrics/ClassLength:
  Exclude:
    - bindings/ruby/test/**/*

Metrics/ParameterLists:
  CountKeywordArgs: false

# The dtypes are NumPy's, such as :float32, and the models' outputs are named like output_1.
Naming/VariableNumber:
  Enabled: false
