"""The methods of `Collection`, by area. Each imports its machinery when called, which keeps a cold search short."""
