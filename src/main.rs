fn main() {
    kcg::main()
}
